"""A table keeps its values in every format and under any dress, through all three engines."""

import csv
import html
import io
import random
import sqlite3
import zipfile
from contextlib import closing
from datetime import date, timedelta
from decimal import Decimal

import duckdb
import openpyxl
import pytest
import simplejson

NAMES = ["code", "name", "day", "amount"]
WORDS = ["Zoë", 'a "b"', "x;y", "two\nlines", "=1+1", "a, b", "Totalis", "東京"]
SUM = [{"column": "amount", "function": "sum"}]


def table(seed):
    rng = random.Random(seed)
    return [
        [
            f"{rng.randrange(1000):05}",
            rng.choice(WORDS),
            date(2024, 1, 13) + timedelta(days=rng.randrange(300) * row),
            Decimal(rng.randrange(-99_999, 9_999_999)) / 100,
        ]
        for row in range(rng.randrange(4, 12))
    ]


def as_text(rows, delimiter=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows(rows)
    return stream.getvalue()


def typed(rows):
    return [[c, n, date.fromisoformat(str(d)[:10]), Decimal(str(a))] for c, n, d, a in rows]


def through_qsv(call, path, sql):
    output = call("qsv_sqlp", input_file=path, sql=sql)["output"]
    return list(csv.reader(io.StringIO(output, newline="")))[1:]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "xlsx", "parquet", "json", "jsonl"])
def test_what_any_engine_writes_every_engine_reads_back(data_plugins, tmp_path, suffix):
    call, rows = data_plugins().call, table(suffix)
    (tmp_path / "t.csv").write_bytes(as_text([NAMES, *rows]).encode())
    call("query_csv", path="t.csv", output_file=f"a.{suffix}")
    call("query_files", query="FROM t", files={"t": "t.csv"}, output_file=f"b.{suffix}")
    call("qsv_select", input_file="t.csv", selection="1-4", output_file=f"c.{suffix}")
    for path in (f"{name}.{suffix}" for name in "abc"):
        assert typed(row.values() for row in call("query_csv", path=path)["rows"]) == rows
        assert typed(call("query_files", query="FROM t", files={"t": path})["rows"]) == rows
        assert typed(through_qsv(call, path, "SELECT * FROM _t_1")) == rows


def records(rows):
    return [dict(zip(NAMES, [c, n, str(d), a], strict=True)) for c, n, d, a in rows]


def save_json(file, rows):
    file.write_text(simplejson.dumps({"page": 1, "data": records(rows)}))


def save_jsonl(file, rows):
    file.write_text("\n".join(map(simplejson.dumps, records(rows))))


def save_parquet(file, rows):
    with duckdb.connect() as db:
        db.execute("CREATE TABLE t (code TEXT, name TEXT, day DATE, amount DECIMAL(9, 2))")
        db.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
        db.table("t").write_parquet(str(file))


def save_sqlite(file, rows):
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("CREATE TABLE t (code TEXT, name TEXT, day DATE, amount REAL)")
        db.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", [list(map(str, row)) for row in rows])


def save_xlsx(file, rows):
    book = openpyxl.Workbook()
    for row in [NAMES, *rows]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 2).data_type = "s"
    book.save(file)


def save_html(file, rows):
    lines = ("".join(f"<td>{html.escape(str(cell))}" for cell in row) for row in [NAMES, *rows])
    text = "<meta charset=utf-8><table><tr>" + "<tr>".join(lines).replace("\n", "<br>")
    file.write_text(f"{text}</table>", encoding="utf-8")


def save_zip(file, rows):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("t.csv", as_text([NAMES, *rows], ";"))


@pytest.mark.parametrize(
    "save", [save_json, save_jsonl, save_parquet, save_sqlite, save_xlsx, save_html, save_zip]
)
def test_what_other_programs_write_gives_every_engine_one_answer(data_plugins, tmp_path, save):
    call, sql = data_plugins().call, "SELECT sum(amount) FROM t"
    for seed in range(3):
        rows, path = table(f"{save.__name__}{seed}"), save.__name__.replace("save_", "t.")
        (tmp_path / path).unlink(missing_ok=True)
        save(tmp_path / path, rows)
        assert typed(row.values() for row in call("query_csv", path=path)["rows"]) == rows
        assert typed(call("query_files", query="FROM t", files={"t": path})["rows"]) == rows
        assert typed(through_qsv(call, path, "SELECT * FROM t")) == rows
        sums = [
            call("summarize_csv", path=path, aggregations=SUM)["rows"][0]["sum_amount"],
            call("query_files", query=sql, files={"t": path})["rows"][0][0],
            through_qsv(call, path, sql)[0][0],
        ]
        assert {Decimal(str(one)) for one in sums} == {sum(row[3] for row in rows)}


def dressed(rows, rng):
    """As a report: titles, subtotals, a total and notes, in a notation of some country."""
    is_german = rng.random() < 0.5

    def money(amount):
        text = f"{amount:,.2f}"
        return text.translate(str.maketrans(",.", ".,")) if is_german else text

    word = rng.choice(["Summe", "Gesamt"] if is_german else ["Total", "Grand Total"])
    lines = rng.choice([[], [["Sales 2024"], []], [["# made by export, v2"]]])
    lines.append(NAMES)
    half = len(rows) // 2
    has_subtotals = rng.random() < 0.5
    for group in (rows[:half], rows[half:]):
        for code, name, day, amount in group:
            spelt = day.strftime("%d.%m.%Y" if is_german else "%m/%d/%Y")
            lines.append([code, name, spelt, money(amount)])
        if has_subtotals:
            lines.append(["", "Subtotal", "", money(sum(row[3] for row in group))])
    lines.append([rng.choice([word, ""]), "", "", money(sum(row[3] for row in rows))])
    lines += rng.choice([[], [[], ["Source: the ledger"]]])
    return as_text(lines, ";" if is_german else ",").encode(rng.choice(["utf-8-sig", "utf-16"]))


def test_a_report_gives_the_answers_of_its_clean_table(data_plugins, tmp_path):
    call = data_plugins().call
    for seed in range(20):
        rows, path = table(seed), f"{seed}.csv"
        (tmp_path / path).write_bytes(dressed(rows, random.Random(seed)))
        assert typed(call("query_files", query="FROM t", files={"t": path})["rows"]) == rows
        assert typed(through_qsv(call, path, "SELECT * FROM _t_1")) == rows
        [summary] = call("summarize_csv", path=path, aggregations=SUM)["rows"]
        assert Decimal(str(summary["sum_amount"])) == sum(row[3] for row in rows)
