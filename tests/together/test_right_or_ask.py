"""Every engine gives a dressed table's clean answer, or asks a question that leads to it."""

import csv
import io
import json
import re
from decimal import Decimal

import pytest
from dressing import FIRST_DAY, LEAST_RATE, dressed_sheet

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
    result = call("qsv_sqlp", input_file=path, sql=SQL, read_options=options)
    return list(csv.reader(io.StringIO(result["output"])))[1:]


def readings(question):
    """The options of each way to answer its first question."""
    first = next(line for line in question.splitlines() if SETTING.search(line))
    for choice in first.partition(". Pass ")[2].split("; or "):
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
        for reading in readings(str(error)):
            yield from answers(ask, merged(options, reading), questions_left - 1)
    else:
        yield {key: (round(Decimal(str(total or 0)), 2), int(n)) for key, total, n in rows}


def merged(options, more):
    nested = {
        name: options[name] | value
        for name, value in more.items()
        if isinstance(value, dict) and name in options
    }
    return options | more | nested


def check(call, path, sheet, dressings):
    for engine in (by_csv, by_duckdb, by_qsv):
        others = []
        for answer in answers(lambda options, ask=engine: ask(call, path, options), {}):
            if answer == sheet.answer():
                break
            others.append(answer)
        else:
            pytest.fail(f"{engine.__name__} with {dressings}: {others[:3]}, not {sheet.answer()}")


@pytest.mark.parametrize("first_seed", range(0, 24, 6))
def test_a_dressed_table_gives_the_clean_answer_or_a_question(data_plugins, tmp_path, first_seed):
    call = data_plugins().call
    for seed in range(first_seed, first_seed + 6):
        sheet, dressings = dressed_sheet(seed)
        (tmp_path / "t.csv").write_bytes(sheet.encoded())
        check(call, "t.csv", sheet, dressings)
