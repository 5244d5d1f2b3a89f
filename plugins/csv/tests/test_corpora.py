"""Other people's files, measured where MCP_HOST_CORPORA says they are."""

import csv
import io
import json
import os
import re
import sys
from decimal import Decimal
from functools import partial
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from mcp_host import ToolError
from mcp_host_csv import plugin

CORPORA = Path(os.environ.get("MCP_HOST_CORPORA", ""))
pytestmark = pytest.mark.skipif(not CORPORA.name, reason="MCP_HOST_CORPORA is not set")


def manifest(name):
    return json.loads((CORPORA / name / "manifest.json").read_bytes())["files"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_gets_the_penguins_medians(mode, tmp_path):
    server = StdioServerParameters(
        command=str(Path(sys.executable).with_name("mcp-host")),
        args=["run", "--plugins", "csv", "--root", str(CORPORA / "penguins")],
        env={"MCP_HOST_CACHE_DIR": str(tmp_path)},
    )
    wanted = [
        {"column": "body_mass_g", "function": f, "output_name": f}
        for f in ("count", "sum", "median")
    ]
    wanted.append({"function": "count", "output_name": "rows"})

    async def ask():
        async with Client(server, mode=mode) as client:
            arguments = {"path": "penguins.csv", "group_by": ["species"], "aggregations": wanted}
            return (await client.call_tool("summarize_csv", arguments)).structured_content

    found = {row.pop("species"): row for row in anyio.run(ask)["rows"]}
    assert found == manifest("penguins")[0]["body_mass_g_by_species"]


def test_csv_spectrum_cell_for_cell(serve):
    session = serve(plugin, settings={"host.roots": [CORPORA / "csv-spectrum"]})
    for case in manifest("csv-spectrum"):
        for tool in ("preview_csv", "query_csv"):
            assert session.call(tool, path=case["file"])["rows"] == case["expected_rows"]


def test_the_delimiter_is_right_in_98_percent_of_real_files(serve):
    session = serve(plugin, settings={"host.roots": [CORPORA / "dialects"]})
    cases, wrong = manifest("dialects"), []
    for case in cases:
        try:
            found = session.call("inspect_csv", path=case["file"], sample_rows=0)["delimiter"]
        except ToolError as error:
            found = error
        wrong += [(case["file"], found)] * (found != case["delimiter"])
    assert len(wrong) <= 0.02 * len(cases), wrong


def test_publicly_reported_faults(serve, tmp_path):
    folder = CORPORA.absolute().with_name("csv-cases")
    if not folder.is_dir():
        pytest.skip("no csv-cases beside the corpora")
    expected = {
        case["id"]: case["expected"] for case in json.loads((folder / "cases.json").read_bytes())
    }
    session = serve(plugin, settings={"host.roots": [tmp_path, folder]})

    def call(tool, case, **arguments):
        return session.call(tool, path=str(folder / f"{case}.csv"), **arguments)

    def aggregate(case, column, function):
        wanted = [{"column": column, "function": function, "output_name": "it"}]
        return Decimal(str(call("summarize_csv", case, aggregations=wanted)["rows"][0]["it"]))

    def update(case, row_id, cells):
        match = [{"column": "id", "operator": "=", "value": row_id}]
        written = call("update_rows", case, match=match, set=cells, dry_run=False)["output_file"]
        return {"output_text": (tmp_path / written).read_bytes().decode()}

    found = {case: call("inspect_csv", case) for case in expected}
    for case, column in {
        "late-decimal": "qty",
        "leading-zeros": "amount",
        "sep-line": "price",
    }.items():
        assert aggregate(case, column, "sum") == Decimal(expected[case].pop("sum"))
    found["late-text"] |= call(
        "query_csv", "late-text", filters=[{"column": "version", "operator": "=", "value": "3.1.4"}]
    )
    found["late-text"]["type"] = found["late-text"]["possible_types"]["version"]
    found["leading-zeros"]["code"] = [
        row["code"] for row in call("preview_csv", "leading-zeros")["rows"]
    ]
    found["leading-zeros"]["unique_count"] = aggregate("leading-zeros", "code", "unique_count")
    found["day-first"]["n"] = [
        row["n"] for row in call("query_csv", "day-first", sort=[{"column": "day"}])["rows"]
    ]
    found["day-first"]["date_format"] = found["day-first"]["date_formats"]["day"]
    found["negative-numbers"] = update("negative-numbers", "2", {"note": "c"})
    found["keep-quotes"] = update("keep-quotes", "1", {"part": "washer"})
    assert {
        case: {key: found[case][key] for key in keys} for case, keys in expected.items()
    } == expected


def test_no_clean_file_loses_a_row_or_is_taken_for_a_report(serve):
    """Clean is a header over rows of its width, with no blank row and no word for total."""
    session = serve(plugin, settings={"host.roots": [CORPORA / "dialects"]})
    checked, alarms = 0, []
    for case in manifest("dialects"):
        content = (CORPORA / "dialects" / case["file"]).read_bytes()
        text = content.replace("Итого".encode("cp1251"), b"Total").decode(errors="replace")
        if case["delimiter"] not in (",", ";", "\t") or re.search(
            r"(?im)total|sum|الإجمالي|^#|\\|\0", text
        ):
            continue
        header, *rows = csv.reader(io.StringIO(text, newline=""), delimiter=case["delimiter"])
        is_regular = all(len(row) == len(header) and row[0] and row != header for row in rows)
        if not is_regular or len(rows) < 2 or len(header) < 2 or not all(header):
            continue
        checked += 1
        found = session.call("inspect_csv", path=case["file"], sample_rows=0)
        about_layout = [w for w in found["warnings"] if re.search(r"\brow|header was|tables", w)]
        if found["row_count"] != len(rows) or about_layout:
            alarms.append((case["file"], found["row_count"], len(rows), about_layout))
    assert checked > 100
    assert alarms == []


def test_few_real_sheets_get_a_question_and_their_warnings_are_short(serve):
    pytest.importorskip("mcp_host_excel")
    from python_calamine import CalamineWorkbook

    session = serve(plugin, settings={"host.roots": [CORPORA / "workbooks"]})
    questions, warnings = [], []
    for file in sorted(session.root.glob("*.xls*")):
        book = CalamineWorkbook.from_path(file)
        sheets = [one.name for one in book.sheets_metadata if str(one.typ).endswith("WorkSheet")]
        read = partial(book.get_sheet_by_name, load_merged_cells=False)
        for sheet in (name for name in sheets if read(name).height):
            count = {"path": f"{file.name}#{sheet}", "aggregations": [{"function": "count"}]}
            try:
                warnings.append("".join(session.call("summarize_csv", **count)["warnings"]))
            except ToolError as error:
                questions.append(str(error))
    assert len(warnings) > 90
    assert len(questions) <= (len(questions) + len(warnings)) / 10, questions
    assert len("".join(warnings).encode()) < 100 * len(warnings)
