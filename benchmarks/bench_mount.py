"""What mounting adds to a trivial call, beside FastMCP's proxy with its connection kept open."""

import json
import os
import statistics
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil

from bench_host import TRIVIAL
from mcp_host.testing import ServerProcess
from measure import HOST, environment, install_plugin, interleave, peer, verdict

ROUNDS = 2000
PROXY = """
import asyncio, json, sys
from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy

async def main(entry):
    transport = StdioTransport(entry["command"], entry["args"], entry["env"])
    async with Client(transport) as client:  # a connected client is reused for every request
        await create_proxy(client).run_async(show_banner=False)

asyncio.run(main(json.loads(sys.argv[1])))
"""


def cpu_seconds(server: ServerProcess) -> float:
    times = psutil.Process(server.process.pid).cpu_times()
    return times.user + times.system


def report(label: str, ours: float, theirs: float, goal: str = "") -> None:
    print(
        f"{label:32} {ours * 1000:.2f} ms against {theirs * 1000:.2f} ms: {ours / theirs:.2f}{goal}"
    )


def main(work: Path) -> None:
    install_plugin(work / "site", "trivial", TRIVIAL)
    env = environment(work / "cache")
    backend = [*HOST, "run", "--plugins=trivial", f"--root={work}"]
    variables = {"PYTHONPATH": os.fspath(work / "site"), "MCP_HOST_CACHE_DIR": str(work / "cache")}
    entry = {"command": sys.executable, "args": backend[1:], "env": variables}
    (file := work / "servers.json").write_text(json.dumps({"mcpServers": {"peer": entry}}))
    commands = {
        "direct": (backend, "echo_1"),
        "ours": ([*HOST, "run", "--plugins=mount", f"--set=mount.servers={file}"], "peer_echo_1"),
        "theirs": (
            [str(peer("fastmcp==4.2.10") / "python"), "-c", PROXY, json.dumps(entry)],
            "echo_1",
        ),
    }
    for era in ("legacy", "modern"):
        with ExitStack() as stack:
            servers, calls = {}, {}
            for name, (command, tool) in commands.items():
                server = ServerProcess(command, env=env | variables, era=era)
                servers[name] = stack.enter_context(server)
                calls[name] = partial(server.call, tool, text="hi")
            interleave(calls, 50)
            before = {name: cpu_seconds(server) for name, server in servers.items()}
            times = interleave(calls, ROUNDS)
            cpu = {name: (cpu_seconds(servers[name]) - before[name]) / ROUNDS for name in servers}
        direct = statistics.median(times["direct"])
        ours, theirs = (statistics.median(times[name]) - direct for name in ("ours", "theirs"))
        report(f"Time added, {era}", ours, theirs, f" (goal 0.5: {verdict(ours <= theirs / 2)})")
        report(f"The proxy's CPU time, {era}", cpu["ours"], cpu["theirs"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
