"""The qsv plugin against bare qsv on a 100 MB file, and what it adds to start-up."""

import random
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from mcp_host.testing import ServerProcess
from measure import HOST, compare, environment, interleave, make_unseen, peak_memory

sys.path.append(str(Path(__file__).resolve().parent.parent / "scripts"))
from programs import find_qsv

SIZE = 100_000_000
ROUNDS = 9
GOAL = 1.1
SQL = "select region, sum(amount) from sales group by region"
# The tool, its arguments, and the same work as a command line. `force` skips both sides' caches.
CALLS: list[tuple[str, dict[str, Any], list[str]]] = [
    ("qsv_select", {"selection": "id,amount"}, ["select", "id,amount", "sales.csv"]),
    ("qsv_search", {"regex": "North"}, ["search", "North", "sales.csv"]),
    ("qsv_stats", {"force": True}, ["stats", "--force", "sales.csv"]),
    ("qsv_sqlp", {"sql": SQL}, ["sqlp", "sales.csv", SQL]),
    (
        "qsv_command",
        {"command": "sort", "options": {"select": "note"}},
        ["sort", "--select=note", "sales.csv"],
    ),
]
# Bare qsv answers these from its own index or cache, so they show the fixed cost of a call.
INSTANT: list[tuple[str, dict[str, Any], list[str]]] = [
    ("qsv_count", {}, ["count", "sales.csv"]),
    ("qsv_stats", {}, ["stats", "--cache-threshold=1", "sales.csv"]),
]


def write_sales(file: Path, wanted: int = SIZE) -> None:
    rng, regions, size = random.Random(1), ("North", "South", "East", "West"), 0
    with file.open("w", encoding="utf-8", newline="") as stream:
        stream.write("id,day,region,zip,amount,note\n")
        for number in range(1, wanted):
            size += stream.write(
                f"{number},2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02},"
                f"{rng.choice(regions)},{rng.randrange(100_000):05},"
                f"{rng.uniform(1, 999):.2f},order {rng.getrandbits(64):x}\n"
            )
            if size >= wanted:
                return


def start(qsv: str, root: Path, cache: Path, plugins: str = "qsv") -> ServerProcess:
    words = [*HOST, "run", f"--plugins={plugins}", f"--root={root}", f"--set=qsv.bin_path={qsv}"]
    return ServerProcess(words, env=environment(cache), timeout=120)


def run_bare(qsv: str, folder: Path, words: list[str]) -> None:
    with tempfile.TemporaryFile(dir=folder) as output:
        quiet = subprocess.DEVNULL
        subprocess.run([qsv, *words], cwd=folder, stdout=output, stderr=quiet, check=True)


def measure_first_call(qsv: str, size: int, rounds: int) -> None:
    """Each side meets a file of which it has no index and no cache."""
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory() as cache:
        root = Path(name)
        write_sales(root / "sales.csv", size)
        with start(qsv, root, Path(cache)) as server:
            server.tools()
            jobs = {
                "touch": partial(make_unseen, server, root / "sales.csv"),
                "bare": partial(run_bare, qsv, root, CALLS[2][2]),
                "ours": partial(server.call, "qsv_stats", input_file="sales.csv"),
            }
            times = interleave(jobs, rounds)
    compare(f"first call on {size // 10**6:,} MB: stats", times["ours"], times["bare"], 1.5)


def measure_calls(qsv: str, folder: Path) -> None:
    root, own = folder / "root", folder / "bare"
    shutil.copytree(root, own)
    bare = partial(run_bare, qsv, own)
    with start(qsv, root, folder / "cache") as server:
        call = partial(server.call, input_file="sales.csv")
        server.request("tools/list")
        bare(["index", "sales.csv"])
        for cases, goal in ((CALLS, GOAL), (INSTANT, None)):
            for tool, arguments, words in cases:
                jobs = {"ours": partial(call, tool, **arguments), "bare": partial(bare, words)}
                interleave(jobs, 1)
                times = interleave(jobs, ROUNDS)
                label = words[0] if goal else f"{words[0]}, from the index or the cache"
                compare(label, times["ours"], times["bare"], goal)
        with peak_memory(server.process.pid) as peak:
            call("qsv_select", selection="1-")
        print(f"Peak memory of the server and qsv while selecting 100 MB: {peak():.0f} MB")


def measure_start(qsv: str, folder: Path) -> None:
    def first_listing(cache: Path | None, plugins: str = "qsv") -> None:
        fresh = Path(tempfile.mkdtemp(dir=folder))
        with start(qsv, fresh, cache or fresh / "cache", plugins) as server:
            server.request("tools/list")

    jobs = {
        "cold": partial(first_listing, None),
        "warm": partial(first_listing, folder / "cache"),
        "none": partial(first_listing, folder / "cache", ""),
    }
    times = interleave(jobs, 5)
    for state in ("cold", "warm"):
        compare(f"start, list and stop, {state}, against no plugin", times[state], times["none"])


def main() -> None:
    qsv = find_qsv() or sys.exit("Install qsv, or micromamba, mamba, conda or pixi.")
    measure_first_call(qsv, SIZE, 5)
    measure_first_call(qsv, 10 * SIZE, 1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "root").mkdir()
        write_sales(folder / "root" / "sales.csv")
        measure_calls(qsv, folder)
        measure_start(qsv, folder)


if __name__ == "__main__":
    main()
