"""Every engine gives a dressed table's clean answer, or asks a question that leads to it."""

import csv
import io
import json
import re
from decimal import Decimal
from functools import reduce
from itertools import product

import pytest
from dressing import FIRST_DAY, HEADER, LEAST_RATE, dressed_sheet

from mcp_host import ToolError

SQL = (
    f"SELECT region, sum(amount), count(*) AS n FROM t WHERE day >= '{FIRST_DAY}' "
    f"AND rate > {LEAST_RATE} GROUP BY region"
)
SETTING = re.compile(r"(?:read_)?options\.(?:t\.)?(\w+)=")
MOST_QUESTIONS = 6


def by_csv(call, path, options):
    filters = [
        {"column": "day", "operator": ">=", "value": str(FIRST_DAY)},
        {"column": "rate", "operator": ">", "value": float(LEAST_RATE)},
    ]
    wanted = [{"column": "amount", "function": "sum"}, {"function": "count"}]
    arguments = {"group_by": ["region"], "aggregations": wanted, "filters": filters}
    result = call("summarize_csv", path=path, options=options, **arguments)
    return [row.values() for row in result["rows"]]


def by_duckdb(call, path, options):
    return call("query_files", query=SQL, files={"t": path}, options={"t": options})["rows"]


def by_qsv(call, path, options):
    result = call(
        "qsv_sqlp", input_file=path, sql=SQL.replace(" t ", " _t_1 "), read_options=options
    )
    return list(csv.reader(io.StringIO(result["output"])))[1:]


def readings(question):
    """The options of each way to answer one question."""
    for choice in question.partition(". Pass ")[2].split("; or "):
        decoded = json.JSONDecoder().raw_decode
        yield {found[1]: decoded(choice, found.end())[0] for found in SETTING.finditer(choice)}


def answers(ask, options, questions_left=MOST_QUESTIONS):
    """Those that some choice of readings leads to."""
    try:
        rows = ask(options)
    except ToolError as error:
        if "The answer depends on" not in str(error) or not questions_left:
            yield str(error)
            return
        for chosen in product(*map(readings, filter(SETTING.search, str(error).splitlines()))):
            yield from answers(ask, reduce(merged, chosen, options), questions_left - 1)
    else:
        yield {key: (round(Decimal(str(total or 0)), 2), int(n)) for key, total, n in rows}


def merged(options, more):
    if not (isinstance(options, dict) and isinstance(more, dict)):
        return more
    return options | {name: merged(options.get(name), value) for name, value in more.items()}


def as_text(sheet, folder):
    (folder / "t.csv").write_bytes(sheet.encoded())
    return "t.csv", sheet.answer()


def as_workbook(sheet, folder):
    sheet.save_as_workbook(folder / "t.xlsx")
    return "t.xlsx", sheet.answer()


def beside_a_clean_file(sheet, folder):
    as_text(sheet, folder)
    (folder / "u.csv").write_text(f"{','.join(HEADER)}\nWest,nut,2024-06-30,1.25,0.5\n")
    return "*.csv", sheet.answer() | {"West": (Decimal("1.25"), 1)}


def check(call, path, wanted, dressings):
    for engine in (by_csv, by_duckdb, by_qsv):
        others = []
        for answer in answers(lambda options, ask=engine: ask(call, path, options), {}):
            if answer == wanted:
                break
            others.append(answer)
        else:
            pytest.fail(f"{engine.__name__} with {dressings}: {others[:3]}, not {wanted}")


@pytest.mark.parametrize(
    ("save", "seeds"),
    [
        (as_text, range(8)),
        (as_text, range(8, 16)),
        (as_workbook, range(16, 22)),
        (beside_a_clean_file, range(22, 28)),
    ],
)
def test_a_dressed_table_gives_the_clean_answer_or_a_question(data_plugins, tmp_path, save, seeds):
    call = data_plugins().call
    for seed in seeds:
        sheet, dressings = dressed_sheet(seed)
        check(call, *save(sheet, tmp_path), dressings)
