"""Every csv tool on 100 MB and 1 GB: time, growth and memory; and a query beside bare DuckDB.

Other sizes, in MB, may be given as arguments.
"""

import random
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from mcp_host.tabular import sql_path
from mcp_host.testing import ServerProcess
from measure import HOST, compare, environment, interleave, peak_memory, seconds

NAMES = ["id", "day", "region", "code", "amount", "quantity", "customer", "note"]
REGIONS = ["North", "South", "East", "West"]
NORTH = [{"column": "region", "operator": "=", "value": "North"}]
ONE_ROW = [{"column": "id", "operator": "=", "value": 12345}]
TOP = {"filters": NORTH, "sort": [{"column": "amount", "direction": "desc"}]}
TOTALS = {"group_by": ["region"], "aggregations": [{"column": "amount", "function": "sum"}]}
WRITE = {"output_file": "out.csv", "overwrite": True}
FILE = {"path": "big.csv"}

CALLS: list[tuple[str, str, dict[str, Any]]] = [
    ("first page", "preview_csv", FILE),
    ("first inspect (reads the file)", "inspect_csv", FILE),
    ("first query (reads the text)", "query_csv", FILE | TOP),
    ("second query (waits for the columnar copy)", "query_csv", FILE | TOP),
    ("sorted export", "query_csv", FILE | TOP | WRITE),
    ("profile", "inspect_csv", FILE | {"profile": True}),
    (
        "sum, median, distinct",
        "summarize_csv",
        FILE
        | TOTALS
        | {
            "aggregations": [
                {"column": "amount", "function": name} for name in ("sum", "median", "unique_count")
            ]
        },
    ),
    (
        "validate",
        "validate_csv",
        FILE | {"schema": {"id": {"type": "integer", "unique": True}, "day": {"type": "date"}}},
    ),
    (
        "compare",
        "compare_csv",
        {"left_path": "big.csv", "right_path": "big.csv", "key_columns": ["id"]},
    ),
    ("append", "append_rows", FILE | WRITE | {"rows": [dict.fromkeys(NAMES, "1")]}),
    (
        "update one row",
        "update_rows",
        FILE | WRITE | {"match": ONE_ROW, "set": {"note": "x"}, "dry_run": False},
    ),
    ("delete a quarter", "delete_rows", FILE | WRITE | {"match": NORTH, "dry_run": False}),
    (
        "trim and deduplicate",
        "clean_csv",
        FILE
        | WRITE
        | {"operations": [{"operation": "trim_whitespace"}, {"operation": "drop_duplicates"}]},
    ),
    (
        "concatenate",
        "merge_csv",
        WRITE | {"files": ["big.csv", "small.csv"], "mode": "concatenate"},
    ),
    (
        "join",
        "merge_csv",
        WRITE | {"files": ["big.csv", "regions.csv"], "mode": "join", "left_key": "region"},
    ),
]


def lines() -> Iterator[str]:
    """Eight columns, with a quoted line break in one row of ten."""
    rng = random.Random(1)
    tails = []
    for number in range(300_007):
        tail = (
            f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02},{rng.choice(REGIONS)},"
            f"{rng.randrange(10**5):05},{rng.randrange(10**6) / 100:.2f},{rng.randint(1, 99)},"
            f"Customer {rng.randrange(10**6)},"
        )
        if number % 10 == 0:
            tails.append(tail + '"Left at the door,\nsigned"')
        else:
            tails.append(tail + f"Order note {rng.random():.8f}")
    yield ",".join(NAMES) + "\n"
    for number in range(10**12):
        yield f"{number},{tails[number % len(tails)]}\n"


def make(file: Path, size: int) -> None:
    with file.open("w", newline="") as stream:
        for line in lines():
            size -= stream.write(line)
            if size <= 0:
                return


def beside_duckdb(server: ServerProcess, file: Path) -> None:
    columns = ", ".join(f"'{name}': 'VARCHAR'" for name in NAMES)
    dialect = "auto_detect=false, header=true, delim=','"
    source = f"read_csv({sql_path(file)}, {dialect}, columns={{{columns}}})"
    amount, bare = "CAST(amount AS DECIMAL(18, 2))", duckdb.connect()
    bare.execute("SET enable_progress_bar = false")
    for label, tool, arguments, sql in (
        (
            "top 100",
            "query_csv",
            TOP,
            f"FROM {source} WHERE region = 'North' ORDER BY {amount} DESC LIMIT 100",
        ),
        (
            "sum by group",
            "summarize_csv",
            TOTALS,
            f"SELECT region, sum({amount}) FROM {source} GROUP BY 1",
        ),
    ):
        ours = partial(server.call, tool, **FILE, **arguments)
        times = interleave(
            {"ours": ours, "bare": partial(lambda q: bare.sql(q).fetchall(), sql)}, 3
        )
        compare(f"  {label}, beside bare DuckDB", times["ours"], times["bare"], 1.3)


def measure(megabytes: int, smaller: dict[str, float]) -> dict[str, float]:
    """Print a line for each call, and return its seconds per MB."""
    rates = {}
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        root = Path(folder)
        make(root / "big.csv", megabytes * 10**6)
        make(root / "small.csv", 10**4)
        (root / "regions.csv").write_text(
            "region,boss\n" + "".join(f"{r},{r[0]}\n" for r in REGIONS)
        )
        command = [
            *HOST,
            "run",
            "--plugins=csv",
            f"--root={root}",
            "--set=host.timeout_seconds=3600",
        ]
        print(f"{megabytes:,} MB")
        with ServerProcess(command, env=environment(Path(cache)), timeout=3600) as server:
            server.tools()
            for label, tool, arguments in CALLS:
                with peak_memory(server.process.pid) as peak:
                    took = seconds(partial(server.call, tool, **arguments))
                rates[label] = took / megabytes
                growth = f", {rates[label] / smaller[label]:.2f} of linear" if smaller else ""
                over = " (goal 600: MISSED)" if peak() > 600 else ""
                print(f"  {label:44} {took:7.2f} s, {peak():4.0f} MB{over}{growth}", flush=True)
            beside_duckdb(server, root / "big.csv")
    return rates


if __name__ == "__main__":
    previous: dict[str, float] = {}
    for size in map(int, sys.argv[1:] or ["100", "1000"]):
        previous = measure(size, previous)
