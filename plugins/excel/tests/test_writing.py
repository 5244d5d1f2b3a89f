import json
import subprocess
import sys
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_host import ToolError
from mcp_host.tabular import Limits, Rows
from mcp_host.testing import check_plugin
from mcp_host_excel import plugin
from mcp_host_excel.drivers import Xlsx
from mcp_host_excel.writing import sheet as writer

SALES = """zip,id,day,amount,note,worked,at
00603,12345678901234567,2024-02-29,1234.5,=1+1,31:15:00,2024-01-01 10:00:00+02:00
60614,5,1850-01-02,0.25,http://a.example,01:00:00,2024-06-01 00:00:00Z
"""


def test_it_keeps_the_contract_and_is_light(session):
    check_plugin(plugin)
    sizes = {name: len(json.dumps(tool, separators=",:")) for name, tool in session.tools().items()}
    assert sizes["create_workbook"] < 1100 and sizes["read_cells"] + sizes["edit_workbook"] < 5000
    code = "import sys, mcp_host_excel.plugin, mcp_host_excel.drivers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"xlsxwriter", "python_calamine", "olefile", "lxml", "formulon"} & {*loaded}


def test_a_workbook_is_fit_to_send_and_reads_back(session, tables, tmp_path):
    (tmp_path / "a.csv").write_text(SALES)
    sheets = {"Sales": "a.csv", "Again": "a.csv"}
    result = session.call("create_workbook", output_file="o.xlsx", sheets=sheets)
    assert result["sheets"] == [{"name": name, "row_count": 2} for name in sheets]
    sheet = openpyxl.load_workbook(tmp_path / "o.xlsx")["Again"]
    first = ["00603", "12345678901234567", datetime(2024, 2, 29), 1234.5, "=1+1"]
    assert [cell.value for cell in sheet[2]][:6] == [*first, timedelta(hours=31.25)]
    assert (sheet["E2"].data_type, sheet["E3"].hyperlink) == ("s", None)
    assert (sheet["C2"].number_format, sheet["D2"].number_format) == ("yyyy-mm-dd", "#,##0.00")
    assert (sheet["A1"].font.b, sheet.freeze_panes, sheet.auto_filter.ref) == (True, "A2", "A1:G3")
    assert sheet.column_dimensions["B"].width > 17

    def values(table):
        rows = [row for batch in table.batches() for row in batch.rows]
        return [[c.parse(row[at]) for at, c in enumerate(table.columns)] for row in rows]

    assert values(tables.open("o.xlsx")) == values(tables.open("a.csv"))


REPORT = """region,year,phone,people,cost,rate,share,note
North,2023,1600597775,1200,€1234.5,12.5%,0.0000655,{}
South,2024,1600597776,34000,€20.25,7%,0.123456789,short
""".format("a long note " * 9)


def test_a_report_has_a_title_totals_a_chart_and_formats_from_the_data(
    session, opened, tables, tmp_path
):
    (tmp_path / "a.csv").write_text(REPORT, encoding="utf-8")
    chart = {"type": "bar", "x": "region", "y": ["cost"]}
    report = {"table": "a.csv", "title": "=Costs", "totals": True, "chart": chart}
    other = {"table": "a.csv", "formats": {"people": "0.0"}, "totals": {"rate": "average"}}
    session.call("create_workbook", output_file="o.xlsx", sheets={"R": report, "O": other})
    sheet = opened()["R"]
    assert (sheet["A1"].value, sheet["A1"].data_type, sheet.freeze_panes) == ("=Costs", "s", "A4")
    formats = ["0", "0", "#,##0", '"€"#,##0.00', "0.0%", "#,##0.0000000"]
    assert [cell.number_format for cell in sheet[4][1:7]] == formats
    totals = ["Total", None, None, "=SUBTOTAL(109,D4:D5)", "=SUBTOTAL(109,E4:E5)", None, None, None]
    assert [cell.value for cell in sheet[6]] == totals
    assert sheet["H4"].alignment.wrap_text and len(sheet._charts) == 1
    results = opened(results=True)
    assert (results["R"]["E6"].value, results["O"]["F4"].value) == (1254.75, 0.0975)
    assert results["O"]["D2"].number_format == "0.0"
    assert tables.open("o.xlsx#R").row_count == 2


def test_a_late_long_value_is_not_cut(session, opened, tmp_path):
    (tmp_path / "a.csv").write_text("n\n" + "1\n" * 1100 + "123456789012.125\n")
    session.call("create_workbook", output_file="o.xlsx", sheets={"S": "a.csv"})
    sheet = opened().active
    assert sheet["A1102"].number_format == "#,##0.000"
    assert sheet.column_dimensions["A"].width > len("123,456,789,012.125")


PIECES = ["_x000D_", "_x005F", "_x0041", "\r", "\n", "\x01", " ", "=", "<r>", "</r>", "é😀", "&"]
VALUES = st.one_of(
    st.lists(st.sampled_from(PIECES), min_size=1).map("".join),
    st.integers(-(10**15) + 1, 10**15 - 1),
    st.decimals(-(10**9), 10**9, places=4).map(float),
    st.booleans(),
    st.dates(date(1900, 3, 1)),
    st.times().map(lambda at: at.replace(microsecond=at.microsecond // 1000 * 1000)),
    st.dates(date(1900, 3, 1)).map(lambda day: datetime.combine(day, time(23, 59, 59))),
    st.integers(0, 10**8).map(lambda seconds: timedelta(seconds=seconds)),
)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(VALUES, min_size=20, max_size=40))
def test_values_read_back_the_same(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("written") / "o.xlsx"
    Xlsx().write(path, {"a/b": Rows([[value] for value in values], ["v"])})
    assert [value for (value,) in Xlsx().read(path, "a_b", Limits()).values] == ["v", *values]


def test_each_inputs_warnings_and_errors_name_its_own_options(session, tmp_path):
    (tmp_path / "a.csv").write_text("day,n\n01/02/2024,1\n03/04/2024,2\nTotal,3\n")
    call = {"output_file": "o.xlsx", "sheets": {"S": "a.csv"}}
    with pytest.raises(ToolError, match=r'a\.csv: .*options\["S"\]\.date_formats'):
        session.call("create_workbook", **call)
    options = {"S": {"date_formats": {"day": "%d/%m/%Y"}}}
    [warning] = session.call("create_workbook", **call, options=options)["warnings"]
    assert warning.startswith("a.csv: ") and 'options["S"].totals' in warning


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sheets": {"a/b": "a.csv"}}, '"a_b" would do'),
        ({"sheets": {"a": "a.csv", "A": "a.csv"}}, "for one sheet"),
        ({"sheets": {}}, "is empty"),
        ({"sheets": {"S": "long.csv"}}, "32,767 characters"),
        ({"sheets": {"S": "tall.csv"}}, "too many rows"),
        ({"sheets": {"S": {"table": "a.csv", "totals": ["b"]}}}, 'No column "b"'),
        ({"sheets": {"S": {"table": "a.csv", "chart": {}}}}, "needs columns of numbers"),
        ({"options": {"X": {}}}, "is no sheet"),
        ({"output_file": "o.csv"}, "must end in .xlsx"),
        ({"output_file": "b.xlsx"}, "overwrite"),
        ({"output_file": "b.xlsx", "sheets": {"S": "b.xlsx"}, "overwrite": True}, "other sheets"),
    ],
)
def test_a_refusal_writes_nothing(session, book, tmp_path, monkeypatch, arguments, message):
    monkeypatch.setattr(writer, "MOST_ROWS", 3)
    book([["a"], [1]]).close()
    (tmp_path / "a.csv").write_text("a\n1\n2\n")
    (tmp_path / "tall.csv").write_text("a\n1\n2\n3\n")
    (tmp_path / "long.csv").write_text("a\n" + "😀" * 16_384, encoding="utf-8")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(ToolError, match=message):
        call = {"output_file": "o.xlsx", "sheets": {"S": "a.csv"}} | arguments
        session.call("create_workbook", **call)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_total_never_skips_a_value_that_is_written_as_text(session, tmp_path):
    (tmp_path / "a.csv").write_text("item,n\na,1.5\nb,1234567890123456.25\n")
    sheets = {"S": {"table": "a.csv", "totals": ["n"]}}
    with pytest.raises(ToolError, match='sum of "n" would skip'):
        session.call("create_workbook", output_file="o.xlsx", sheets=sheets)
