"""Querying, seeing and editing a workbook, beside python-calamine, pandas and openpyxl."""

import csv
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import xlsxwriter
from python_calamine import CalamineWorkbook

from mcp_host.testing import ServerProcess
from measure import HOST, compare, environment, interleave, peak_memory, peer, seconds, verdict

ROWS = 100_000
ROUNDS = 5
NAMES = ["id", "city", "item", "quantity", "price", "weight", "paid", "sold"]
PANDAS = """
import sys, time, pandas, openpyxl
start = time.perf_counter()
pandas.read_excel(sys.argv[1])
print(time.perf_counter() - start)"""
OPENPYXL = """
import io, sys, time, openpyxl
start = time.perf_counter()
book = openpyxl.load_workbook(sys.argv[1])
book.active["D500"] = 9
book.save(io.BytesIO())
print(time.perf_counter() - start)"""


def write_sales(file: Path, rows: int) -> None:
    """The workbook, and a CSV beside it."""
    with (
        xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book,
        file.with_suffix(".csv").open("w", newline="") as stream,
    ):
        sheet, text = book.add_worksheet(), csv.writer(stream)
        sheet.write_row(0, 0, NAMES)
        text.writerow(NAMES)
        for n in range(1, rows + 1):
            sold = date(2024, 1, 1) + timedelta(n % 366)
            row = [
                n,
                f"city {n % 50}",
                f"item {n % 997}",
                n % 7,
                n % 10000 / 100,
                n / 8,
                n % 2 == 0,
            ]
            sheet.write_row(n, 0, [*row, sold])
            text.writerow([*row, sold])


def query(server: ServerProcess, file: Path, rows: int = ROWS) -> None:
    sql = "SELECT count(*), sum(price), max(sold) FROM t"
    assert server.call("query_files", files={"t": file.name}, query=sql)["rows"][0][0] == rows


def write_orders(file: Path, rows: int) -> None:
    """A formula in each row, which reads a rate, and their sum. All have their results."""
    with xlsxwriter.Workbook(file) as book:
        sheet, total = book.add_worksheet(), 0
        sheet.write_row(0, 0, [*NAMES[:5], "cost", 2])
        for n in range(1, rows + 1):
            quantity, price = n % 7 + 1, n % 100 + 1
            sheet.write_row(n, 0, [n, f"city {n % 50}", f"item {n % 997}", quantity, price])
            sheet.write_formula(n, 5, f"=D{n + 1}*E{n + 1}*$G$1", None, quantity * price * 2)
            total += quantity * price * 2
        sheet.write_formula(rows + 1, 5, f"=SUM(F2:F{rows + 1})", None, total)


def start(folder: Path, plugin: str) -> ServerProcess:
    command = [*HOST, "run", "--plugins", plugin]
    return ServerProcess(command, cwd=folder, env=environment(folder / "cache"), timeout=300)


def copies(book: Path, purpose: str) -> list[Path]:
    return [Path(shutil.copy(book, book.with_stem(f"{purpose}{n}"))) for n in range(ROUNDS)]


def bare_read(book: Path) -> object:
    return CalamineWorkbook.from_path(book).get_sheet_by_index(0).to_python()


def queries(book: Path, large: Path) -> None:
    unseen = copies(book, "query")
    with start(book.parent, "duckdb") as server:
        query(server, book)
        jobs: dict[str, Callable[[], object]] = {
            "ours": lambda: query(server, unseen.pop()),
            "bare": partial(bare_read, book),
        }
        first = interleave(jobs, ROUNDS)
        compare("first query, against python-calamine", first["ours"], first["bare"], 2.5)

        files = {"xlsx": book, "csv": book.with_suffix(".csv")}
        later = interleave({key: partial(query, server, f) for key, f in files.items()}, 30)
        compare("later queries, against the CSV", later["xlsx"], later["csv"])
        compare("first query, against pandas' read_excel", first["ours"], by_peer(PANDAS, book))

        with peak_memory(server.process.pid) as peak:
            query(server, large, 10 * ROWS)
        print(f"peak memory at {10 * ROWS:,} rows: {peak():,.0f} MB")


def ranges(book: Path) -> None:
    unseen = copies(book, "range")
    with start(book.parent, "excel") as server:

        def read(row: int) -> None:
            path = f"{unseen[-1].name}#Sheet1!A{row}:H{row + 19}"
            assert server.call("read_cells", path=path)["cells"][f"A{row}"] == row - 1

        jobs = {"first": partial(read, 50_000), "later": partial(read, 70_000)}
        times = interleave(jobs | {"bare": lambda: bare_read(unseen.pop())}, ROUNDS)
    compare("first range, against python-calamine", times["first"], times["bare"], 1.5)
    compare("later range, against python-calamine", times["later"], times["bare"], 0.1)


def assumptions(folder: Path) -> None:
    write_orders(folder / "model.xlsx", 2000)
    first, second = [], []
    for _ in range(ROUNDS):
        with start(folder, "excel") as server:
            server.call("host_status")
            call = partial(server.call, "read_cells", path="model.xlsx#Sheet1!F2002")
            first.append(seconds(partial(call, assume={"G1": 3})))
            second.append(seconds(partial(call, assume={"G1": 4})))
    compare("second assume on 2,000 formulas, against first", second, first, 0.1)


def edit(book: Path) -> tuple[list[float], float]:
    """The times of setting one cell, and the most megabytes that the server and its worker held."""
    change = [{"operation": "set", "range": "D500", "values": [[9]]}]
    with start(book.parent, "excel") as server, peak_memory(server.process.pid) as peak:
        call = partial(
            server.call, "edit_workbook", path=book.name, operations=change, overwrite=True
        )
        return [seconds(call) for _ in range(3)], peak()


def edits(book: Path, large: Path) -> None:
    orders = book.with_stem("orders")
    write_orders(orders, ROWS)
    for label, file in (("among 100,000 formulas", orders), ("of values", book)):
        ours, megabytes = edit(file)
        compare(f"one cell {label}, against openpyxl", ours, by_peer(OPENPYXL, file), 0.2)
        print(f"its peak memory: {megabytes:,.0f} MB (goal 300: {verdict(megabytes < 300)})")
    compare("one cell at ten times the rows", edit(large)[0], ours, 12)


def by_peer(program: str, book: Path) -> list[float]:
    python = peer("pandas[excel]") / "python"
    return [float(subprocess.check_output([python, "-c", program, book]))]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        book, large = Path(name, "sales.xlsx"), Path(name, "large.xlsx")
        write_sales(book, ROWS)
        write_sales(large, 10 * ROWS)
        queries(book, large)
        ranges(book)
        assumptions(book.parent)
        edits(book, large)


if __name__ == "__main__":
    main()
