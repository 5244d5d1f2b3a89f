"""What the benchmarks share: interleaved timing, peak memory, and peers in their own environments.

Each benchmark is a `bench_*.py` beside this file that prints its own table.
"""

import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from mcp_host.testing import ServerProcess

HOST = [sys.executable, "-m", "mcp_host"]
PEERS = Path(__file__).resolve().parent.parent / ".venv" / "peers"
QUIET = {
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "FASTMCP_SHOW_SERVER_BANNER": "false",
    "DO_NOT_TRACK": "1",
}


def environment(cache: Path) -> dict[str, str]:
    """For a server under test: folders of its own, and no update checks or telemetry."""
    folders = {"MCP_HOST_CACHE_DIR": str(cache), "MCP_HOST_STATE_DIR": f"{cache}-state"}
    return {**os.environ, **QUIET, **folders}


def install_plugin(site: Path, name: str, source: str) -> None:
    """Make `source` the plugin `name`, for a server that has `site` on its PYTHONPATH."""
    info = site / f"{name}-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[mcp_host.plugins]\n{name} = {name}_plugin\n")
    (site / f"{name}_plugin.py").write_text(source)


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def interleave(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, list[float]]:
    """Time each job once a round, so that a busy machine slows them all alike."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            times[name].append(seconds(job))
    return times


def compare(label: str, ours: list[float], theirs: list[float], goal: float | None = None) -> None:
    """Print both medians with their spread, and the ratio beside its goal."""
    ratio = statistics.median(ours) / statistics.median(theirs)
    line = f"{label:46} {_summary(ours)} against {_summary(theirs)}: {ratio:.3g}"
    if goal is not None:
        line += f" (goal {goal:g}: {verdict(ratio <= goal)})"
    print(line, flush=True)


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def _summary(times: list[float]) -> str:
    low, _, high = statistics.quantiles(times, method="inclusive") if len(times) > 1 else times * 3
    return f"{statistics.median(times) * 1000:,.2f} ms [{low * 1000:,.2f} to {high * 1000:,.2f}]"


@contextmanager
def peak_memory(pid: int) -> Iterator[Callable[[], float]]:
    """Yield a function that gives the most megabytes a process and its children have held."""
    process, done, peak = psutil.Process(pid), threading.Event(), 0

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.02):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield lambda: peak / 1e6
    finally:
        done.set()


def wait_until_idle(server: ServerProcess) -> None:
    """What it does after a reply must not slow the floor."""
    while psutil.Process(server.process.pid).cpu_percent(0.2) > 10:
        pass
    if sys.platform != "win32":
        os.sync()


def make_unseen(server: ServerProcess, file: Path) -> None:
    wait_until_idle(server)
    os.utime(file)
    time.sleep(0.1)


def peer(requirement: str) -> Path:
    """Install a package in an environment of its own, and return the folder of its programs."""
    folder = PEERS / requirement.replace("==", "-")
    if not (folder / "ready").exists():
        uv = [sys.executable, "-m", "uv", "--no-config", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        install = ["pip", "install", "--compile-bytecode", "--python", str(folder), requirement]
        subprocess.run([*uv, *install], check=True)
        (folder / "ready").touch()
    return folder / ("Scripts" if os.name == "nt" else "bin")
