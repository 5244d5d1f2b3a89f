"""Growth at ten times the size in columns, groups and files; then comparing, and a chart."""

import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from bench_first import SUM, make
from mcp_host import ToolError
from mcp_host.tabular import sql_path
from mcp_host.testing import ServerProcess
from measure import (
    HOST,
    compare,
    environment,
    interleave,
    peak_memory,
    seconds,
    verdict,
    wait_until_idle,
)

Writer = Callable[[Path, int], object]
MEDIANS = {"group_by": ["k"], "aggregations": [{"column": "amount", "function": "median"}]}


def wide(folder: Path, columns: int, rows: int = 50) -> None:
    lines = [",".join(f"c{at}" for at in range(columns))]
    lines += [",".join(str(at * row + 7) for at in range(columns)) for row in range(rows)]
    (folder / "t.csv").write_text("\n".join(lines))


def grouped(folder: Path, groups: int) -> None:
    rows = (f"{n % groups},{n % 977}.5\n" for n in range(2 * groups))
    (folder / "t.csv").write_text("k,amount\n" + "".join(rows))


def unclosed(folder: Path, megabytes: int) -> None:
    (folder / "t.csv").write_text('k,amount\n"a,1\n' + "some text,12345\n" * (62_500 * megabytes))


def many_files(folder: Path, count: int) -> None:
    for number in range(count):
        rows = "".join(f"2024-01-{row + 1:02},{number}.{row}\n" for row in range(20))
        (folder / f"{number}.csv").write_text(f"day,amount\n{rows}")


def spaced(folder: Path, rows: int) -> None:
    lines = (f"Name {n % 977},{n % 991}.5\n\n" for n in range(rows))
    (folder / "t.csv").write_text("k,amount\n\n" + "".join(lines))


def named_total(folder: Path, rows: int) -> None:
    lines = (f"{'Name' if n % 3 else 'Total Fitness'} {n},{n * 7 % 991}\n" for n in range(rows))
    (folder / "t.csv").write_text("k,amount\n" + "".join(lines))


def zipped(folder: Path, count: int) -> None:
    many_files(folder, count)
    with zipfile.ZipFile(folder / "t.zip", "w") as archive:
        for file in folder.glob("*.csv"):
            archive.write(file, file.name)


REFERENCES: dict[Writer, str] = {many_files: "*.csv", zipped: "t.zip#*.csv"}
SHAPES: list[tuple[str, Writer, int, str, dict[str, Any]]] = [
    ("an unclosed quote, MB", unclosed, 5, "preview_csv", {}),
    ("query_csv, columns", partial(wide, rows=3), 1000, "query_csv", {}),
    ("profile, columns", wide, 20, "inspect_csv", {"profile": True, "sample_rows": 0}),
    ("query_files, columns", wide, 300, "query_files", {"query": "FROM t LIMIT 1"}),
    ("median, groups", grouped, 100_000, "summarize_csv", MEDIANS),
    ("a blank line after each row", spaced, 5000, "summarize_csv", {"aggregations": SUM}),
    ("labels that start with Total", named_total, 10_000, "summarize_csv", {"aggregations": SUM}),
    ("compare_csv, columns", wide, 100, "compare_csv", {"key_columns": ["c1"]}),
    ("a pattern, zip members", zipped, 150, "summarize_csv", {"aggregations": SUM}),
    ("a pattern, files", many_files, 100, "summarize_csv", {"aggregations": SUM}),
]


def measure_growth(server: ServerProcess, root: Path) -> None:
    for label, write, size, tool, arguments in SHAPES:
        times: dict[int, list[float]] = {size: [], 10 * size: []}
        for count in [*times] * 3:
            folder = Path(tempfile.mkdtemp(dir=root))
            write(folder, count)
            where = _inputs(tool, str(folder / REFERENCES.get(write, "t.csv")))
            call = partial(server.call, tool, **where, **arguments)
            wait_until_idle(server)
            times[count].append(seconds(partial(_refused, call) if write is unclosed else call))
        compare(f"{label}: {10 * size:,} to {size:,}", times[10 * size], times[size], 12)


def _inputs(tool: str, path: str) -> dict[str, Any]:
    if tool == "compare_csv":
        changed = Path(path).with_name("changed.csv")
        changed.write_text(Path(path).read_text().replace(",17,", ",18,", 1))
        return {"left_path": path, "right_path": str(changed)}
    return {"files": {"t": path}} if tool == "query_files" else {"path": path}


def _refused(call: Callable[[], object]) -> None:
    with suppress(ToolError):
        call()


def measure_compare(server: ServerProcess, root: Path) -> None:
    left, right = root / "left.csv", root / "right.csv"
    make(left, "plain", 10**8)
    right.write_bytes(left.read_bytes().replace(b",77,Customer", b",78,Customer"))
    sources = (f"read_csv({sql_path(file)}) {file.stem[0]}" for file in (left, right))
    join = (
        f"SELECT count(*) FROM {' FULL JOIN '.join(sources)} USING (id) WHERE l IS DISTINCT FROM r"
    )
    paths = {"left_path": left.name, "right_path": right.name}
    ours = partial(server.call, "compare_csv", **paths, key_columns=["id"], compare="value")
    with peak_memory(server.process.pid) as peak:
        first = seconds(ours)
        times = interleave({"ours": ours, "bare": lambda: duckdb.execute(join).fetchall()}, 3)
    compare("compare_csv by value, 100 MB, to a full join", times["ours"], times["bare"], 4)
    compare("the same on files not seen before", [first], times["bare"], 4)
    print(f"its peak memory: {peak():.0f} MB")


def measure_chart(server: ServerProcess) -> None:
    table = {"path": "left.csv"}
    chart = partial(server.call, "create_chart", **table, mark="line", x="day:month", y="amount")
    summary = partial(
        server.call, "summarize_csv", **table, group_by=["day:month"], aggregations=SUM
    )
    chart()
    times = interleave({"chart": chart, "summary": summary}, 5)
    compare("a later chart of a million rows, to its summary", times["chart"], times["summary"])
    more = sorted(times["chart"])[2] - sorted(times["summary"])[2]
    print(f"it takes {more:.2f} s more (goal 0.5: {verdict(more <= 0.5)})")


def main(root: Path, cache: Path) -> None:
    duckdb.execute("SET enable_progress_bar = false")
    command = [*HOST, "run", "--plugins=csv,duckdb,charts", f"--root={root}"]
    for measure in (
        partial(measure_growth, root=root),
        partial(measure_compare, root=root),
        measure_chart,
    ):
        with ServerProcess(command, env=environment(cache), timeout=300) as server:
            server.tools()
            measure(server)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as private:
        main(Path(folder), Path(private, "cache"))
