"""Start-up, a trivial call and the size of the tool list, beside FastMCP, over real stdio."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from mcp_host.testing import ServerProcess
from measure import HOST, compare, environment, install_plugin, interleave, peer, verdict

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "scripts"))

from programs import find_qsv  # noqa: E402

PLUGINS = "csv,files,duckdb,qsv,icf,excel,charts,mount"
FASTMCP = """
from fastmcp import FastMCP

server = FastMCP("peer")
for number in range(30):
    def echo(text: str) -> str:
        "Return the text."
        return text
    server.tool(echo, name=f"echo_{number}")
server.run(show_banner=False)
"""
TRIVIAL = """
from mcp_host import Tool, hookimpl

def echo(text: str) -> str:
    "Return the text."
    return text

@hookimpl
def mcp_tools():
    return [Tool(echo, name=f"echo_{number}", read_only=True) for number in range(30)]
"""
PASSING = """
from mcp_host import hookimpl

@hookimpl
def mcp_middleware():
    return [lambda call, proceed: proceed(call)]
"""


def launch(command: list[str], env: dict[str, str]) -> float:
    """Seconds from launch to the first tool list; the shutdown is not counted."""
    start = time.perf_counter()
    with ServerProcess(command, env=env, era="legacy") as server:
        server.tools()
        return time.perf_counter() - start


def example_host(work: Path) -> tuple[list[str], dict[str, str]]:
    """The command and the environment that serve the example data with every plugin."""
    data = shutil.copytree(ROOT / "examples" / "data", work / "data")
    database = data / "acoustic.duckdb"
    if not database.exists():
        subprocess.run(
            [sys.executable, ROOT / "examples" / "make_database.py", database], check=True
        )
    env = environment(work / "warm")
    if qsv := find_qsv():
        env["PATH"] = os.pathsep.join([os.path.dirname(qsv), env["PATH"]])
    return [*HOST, "run", "--plugins", PLUGINS, "--root", str(data)], env


def main(work: Path) -> None:
    ours, env = example_host(work)
    theirs = [str(peer("fastmcp==4.2.10") / "python"), "-c", FASTMCP]

    with ServerProcess(ours, env=env) as server:
        tools = list(server.tools().values())
    size = len(json.dumps(tools, separators=(",", ":"), ensure_ascii=False).encode())
    goal = f"goal 60,000: {verdict(size <= 60_000)}"
    print(f"Tool list of {PLUGINS}: {len(tools)} tools, {size:,} bytes ({goal})")

    def cold() -> float:
        return launch(ours, env | {"MCP_HOST_CACHE_DIR": tempfile.mkdtemp(dir=work)})

    def show_help() -> float:
        start = time.perf_counter()
        subprocess.run([*HOST, "--help"], env=env, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    jobs: list[Callable[[], float]] = [
        lambda: launch(theirs, env),
        lambda: launch(ours, env),
        cold,
        show_help,
    ]
    rounds = [[job() for job in jobs] for _ in range(12)][1:]
    fastmcp, warm, fresh, helped = map(list, zip(*rounds, strict=True))
    compare("Launch to first tool list, warm cache", warm, fastmcp, 0.7)
    compare("The same with a cold cache", fresh, fastmcp, 1.3)
    compare("mcp-host --help", helped, fastmcp, 0.15)

    install_plugin(work / "site", "trivial", TRIVIAL)
    trivial = [*HOST, "run", "--plugins", "trivial", "--root", str(work)]
    for era in ("legacy", "modern"):
        with (
            ServerProcess(
                trivial, env=env | {"PYTHONPATH": os.fspath(work / "site")}, era=era
            ) as a,
            ServerProcess(theirs, env=env, era=era) as b,
        ):
            calls = {
                "ours": lambda: a.call("echo_1", text="hi"),
                "peer": lambda: b.call("echo_1", text="hi"),
            }
            times = interleave(calls, 1000)
        compare(f"A trivial call, {era}", times["ours"][50:], times["peer"][50:], 0.7)
    compare_middleware(work, trivial, env | {"PYTHONPATH": os.fspath(work / "site")})


def compare_middleware(work: Path, trivial: list[str], env: dict[str, str]) -> None:
    install_plugin(work / "site", "passing", PASSING)
    with (
        ServerProcess([*trivial, "--plugins=passing"], env=env) as wrapped,
        ServerProcess(trivial, env=env) as bare,
    ):
        calls = {
            "wrapped": lambda: wrapped.call("echo_1", text="hi"),
            "bare": lambda: bare.call("echo_1", text="hi"),
        }
        times = interleave(calls, 4000)
    compare("A trivial call with a middleware, to without", times["wrapped"], times["bare"], 1.05)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
