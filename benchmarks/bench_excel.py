"""query_files on a workbook, beside python-calamine's bare read, pandas, and the same CSV."""

import csv
import shutil
import subprocess
import tempfile
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import xlsxwriter
from python_calamine import CalamineWorkbook

from mcp_host.testing import ServerProcess
from measure import HOST, compare, environment, interleave, peak_memory, peer

ROWS = 100_000
ROUNDS = 5
NAMES = ["id", "city", "item", "quantity", "price", "weight", "paid", "sold"]
PANDAS = """
import sys, time, pandas, openpyxl
start = time.perf_counter()
pandas.read_excel(sys.argv[1])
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


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        book, large = folder / "sales.xlsx", folder / "large.xlsx"
        write_sales(book, ROWS)
        copies = [Path(shutil.copy(book, folder / f"{n}.xlsx")) for n in range(ROUNDS)]
        command = [*HOST, "run", "--plugins", "duckdb"]
        with ServerProcess(
            command, cwd=folder, env=environment(folder / "cache"), timeout=300
        ) as server:
            query(server, book)
            jobs = {
                "ours": lambda: query(server, copies.pop()),
                "bare": lambda: CalamineWorkbook.from_path(book).get_sheet_by_index(0).to_python(),
            }
            first = interleave(jobs, ROUNDS)
            compare("first query, against python-calamine", first["ours"], first["bare"], 2.5)

            files = {"xlsx": book, "csv": book.with_suffix(".csv")}
            later = interleave({key: partial(query, server, f) for key, f in files.items()}, 30)
            compare("later queries, against the CSV", later["xlsx"], later["csv"])

            python = peer("pandas[excel]") / "python"
            theirs = float(subprocess.check_output([python, "-c", PANDAS, book]))
            compare("first query, against pandas' read_excel", first["ours"], [theirs])

            write_sales(large, 10 * ROWS)
            with peak_memory(server.process.pid) as peak:
                query(server, large, 10 * ROWS)
            print(f"peak memory at {10 * ROWS:,} rows: {peak():,.0f} MB")


if __name__ == "__main__":
    main()
