"""The first answer on a file not seen before, and then edits of one row, beside floors.

Other sizes, in MB, may be given as arguments.
"""

import hashlib
import os
import random
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import duckdb

from mcp_host.tabular import sql_path
from mcp_host.testing import ServerProcess
from measure import HOST, compare, environment, make_unseen, peak_memory, seconds, wait_until_idle

SUM = [{"column": "amount", "function": "sum"}]
GOALS = {
    "plain": 2.5,
    "40 columns": 3,
    "quoted line breaks": 3,
    "gaps": 3,
    "cp1252, decimal commas": 4,
}


def tails(shape: str) -> Iterator[str]:
    """The header, then rows, each without its first cell."""
    rng, is_german = random.Random(1), shape.startswith("cp1252")
    more = range(32 if shape == "40 columns" else 0)
    delimiter = ";" if is_german else ","
    names = ["day", "region", "code", "amount", "quantity", "customer", "note"]
    yield delimiter.join([*names, *(f"x{n}" for n in more)])
    for number in range(50_021):
        month, day = rng.randint(1, 12), rng.randint(1, 28)
        amount = f"{rng.randrange(10**6) / 100:.2f}"
        is_quoted = shape == "quoted line breaks" and number % 10 == 0
        cells = [
            f"{day:02}.{month:02}.2024" if is_german else f"2024-{month:02}-{day:02}",
            rng.choice(["Nord", "Süd", "Ost", "West"]),
            f"{rng.randrange(10**5):05}",
            amount.replace(".", ",") if is_german else amount,
            str(rng.randint(1, 99)),
            f"Customer {rng.randrange(10**6)}",
            '"Left at the door,\nsigned"' if is_quoted else f"Order note {rng.random():.8f}",
            *(str(rng.randrange(1000)) if n % 2 else f"{rng.random():.3f}" for n in more),
        ]
        if shape == "gaps":
            cells[0] = "NA" if rng.random() < 0.1 else cells[0]
            cells[3] = "" if rng.random() < 0.1 else cells[3]
        yield delimiter.join(cells)


def make(file: Path, shape: str, size: int) -> None:
    header, *rows = tails(shape)
    delimiter, encoding = (";", "cp1252") if shape.startswith("cp1252") else (",", "utf-8")
    with file.open("w", encoding=encoding, newline="") as stream:
        stream.write(f"id{delimiter}{header}\n")
        for number, tail in enumerate(cycle(rows)):
            size -= stream.write(f"{number}{delimiter}{tail}\n")
            if size <= 0:
                return


def bare_sum(file: Path, shape: str) -> None:
    told = ", encoding='latin-1', decimal_separator=','" if shape.startswith("cp1252") else ""
    with duckdb.connect() as bare:
        bare.execute("SET enable_progress_bar = false")
        bare.sql(f"SELECT sum(amount) FROM read_csv({sql_path(file)}{told})").fetchall()


def safe_copy(file: Path) -> None:
    """The least that a safe edit does."""
    copy = Path(shutil.copyfile(file, file.with_name("copy")))
    with copy.open("rb+") as stream:
        hashlib.file_digest(stream, "sha256")
        os.fsync(stream.fileno())


def beside(
    label: str,
    ours: Callable[[], object],
    floor: Callable[[], object],
    prepare: Callable[[], object],
    goal: float,
    rounds: int,
) -> None:
    ours_times, floor_times = [], []
    for _ in range(rounds):
        prepare()
        floor_times.append(seconds(floor))
        ours_times.append(seconds(ours))
    compare(label, ours_times, floor_times, goal)


def measure(server: ServerProcess, file: Path, megabytes: int) -> None:
    path: dict[str, Any] = {"path": file.name}
    summarize = partial(server.call, "summarize_csv", aggregations=SUM, **path)
    sql = partial(
        server.call, "query_files", query="SELECT sum(amount) FROM t", files={"t": file.name}
    )
    rounds = 5 if megabytes <= 100 else 3
    settle = partial(wait_until_idle, server)
    unseen = partial(make_unseen, server, file)
    for shape, goal in GOALS.items():
        make(file, shape, megabytes * 10**6)
        floor = partial(bare_sum, file, shape)
        beside(f"summarize_csv, {shape}", summarize, floor, unseen, goal, rounds)
        beside(f"query_files, {shape}", sql, floor, unseen, goal, rounds)
    make(file, "quoted line breaks", megabytes * 10**6)
    summarize()
    write = path | {"output_file": "out.csv", "overwrite": True}
    row = dict.fromkeys(["id", *next(tails("plain")).split(",")], "1")
    one = {"match": [{"column": "id", "operator": "=", "value": 12345}], "dry_run": False}
    append = partial(server.call, "append_rows", rows=[row], **write)
    update = partial(server.call, "update_rows", set={"note": "x"}, **one, **write)
    beside("append, to copy, SHA-256 and sync", append, partial(safe_copy, file), settle, 6, rounds)
    beside("update one row, to the same", update, partial(safe_copy, file), settle, 6, rounds)


def main(megabytes: int) -> None:
    print(f"{megabytes:,} MB; queries are beside bare DuckDB summing the same column")
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        command = [*HOST, "run", "--plugins=csv,duckdb", "--set=host.timeout_seconds=600"]
        command += ["--set=host.keep_versions=false"]
        env = environment(Path(cache))
        with ServerProcess(command, cwd=Path(folder), env=env, timeout=600) as server:
            Path(folder, "warm.csv").write_text("amount\n1\n")
            server.call("summarize_csv", path="warm.csv", aggregations=SUM)
            server.call("query_files", query="FROM t", files={"t": "warm.csv"})
            with peak_memory(server.process.pid) as peak:
                measure(server, Path(folder, "big.csv"), megabytes)
            print(f"peak memory of the server and its workers: {peak():,.0f} MB")


if __name__ == "__main__":
    for size in sys.argv[1:] or ["100", "1000"]:
        main(int(size))
