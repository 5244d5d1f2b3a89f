"""Workbooks as people lay them out, through the tools of other plugins."""

from datetime import date

import openpyxl
import pytest
import xlsxwriter

from mcp_host import ToolError
from mcp_host.loading import discovery


@pytest.fixture
def session(serve):
    return serve(*(discovery.load(discovery.PLUGINS, name) for name in ("csv", "duckdb", "excel")))


@pytest.fixture
def book(tmp_path):
    def book(rows, merged=(), at=(0, 0), hidden=()):
        """A pair is a formula and its result."""
        with xlsxwriter.Workbook(tmp_path / "b.xlsx", {"default_date_format": "mmm yy"}) as made:
            sheet = made.add_worksheet("Data")
            for cells in merged:
                sheet.merge_range(cells, "")
            for row, values in enumerate(rows, at[0]):
                for column, value in enumerate(values, at[1]):
                    if isinstance(value, tuple):
                        sheet.write_formula(row, column, value[0], None, value[1])
                    else:
                        sheet.write(row, column, value)
            for row in hidden:
                sheet.set_row(row - 1, options={"hidden": True})
            made.add_worksheet("Notes").write("A1", "Ask Ana")

    return book


def query(session, sql, **options):
    result = session.call("query_files", files={"t": "b.xlsx"}, query=sql, options={"t": options})
    return result["rows"], " ".join(result["warnings"])


def names(session):
    return [row[0] for row in query(session, "DESCRIBE t")[0]]


def test_a_title_and_a_two_row_header_away_from_the_corner(session, book):
    rows = [["Sales"], [], ["Region", "Q1", None, "Q2"], [None, *["Plan", "Actual"] * 2]]
    data = [["North", 1, 2, 3, 4], ["South", 5, 6, 7, 8]]
    book([*rows, *data], ["C3:G3", "C5:C6", "D5:E5", "F5:G5"], at=(2, 2))
    assert names(session) == ["Region", "Q1 Plan", "Q1 Actual", "Q2 Plan", "Q2 Actual"]
    assert query(session, 'SELECT sum("Q2 Actual") FROM t')[0] == [[12]]


def test_a_three_row_header(session, book):
    rows = [["Region", "Sales"], [None, "Q1", None, "Q2"], [None, *["Plan", "Actual"] * 2]]
    book([*rows, ["North", 1, 2, 3, 4]], ["A1:A3", "B1:E1", "B2:C2", "D2:E2"])
    assert names(session)[::4] == ["Region", "Sales Q2 Actual"]


def test_dates_in_a_header(session, book):
    book([["Region", date(2024, 1, 1), date(2024, 2, 1)], ["North", 1, 2], ["South", 3, 4]])
    assert names(session) == ["Region", "2024-01-01", "2024-02-01"]


def test_totals_filters_and_notes(session, book):
    data = [["a", 10], ["b", 20], ["c", 500]]
    book(
        [["who", "owed"], *data, ["Open", ("=SUBTOTAL(9,B2:B4)", 30)], [], ["Source: Ana"]],
        hidden=[4],
    )
    rows, warnings = query(session, "SELECT sum(owed) FROM t")
    assert rows == [[530]]
    assert all(word in warnings for word in ("hidden", "total", "Source: Ana", '"Notes"'))
    total = [{"column": "owed", "function": "sum"}]
    result = session.call(
        "summarize_csv", path="b.xlsx", aggregations=total, options={"hidden_rows": "drop"}
    )
    assert result["rows"] == [{"sum_owed": 30}]


def test_a_second_table_is_not_added_to_the_first(session, book):
    book([["who", "n"], ["a", 1], ["b", 2], [], [], ["city", "people"], ["x", 100], ["y", 200]])
    rows, warnings = query(session, "SELECT sum(n) FROM t")
    assert rows == [[3]] and "city" in warnings


def test_merged_labels_fill_and_merged_numbers_count_once(session, book):
    book([["region", "fee", "n"], ["North", 9, 1], [None, None, 2]], ["A2:A3", "B2:B3"])
    rows, _ = query(session, "SELECT region, sum(fee), sum(n) FROM t GROUP BY 1")
    assert rows == [["North", 9, 3]]
    assert "merged" in query(session, "SELECT sum(n) FROM t WHERE fee = 9")[1]


def test_inspect_lists_the_sheets(session, book):
    book([["who", "n"], ["a", 1]])
    parts = session.call("inspect_csv", path="b.xlsx")["sheets"]
    assert [(part["name"], part["rows"]) for part in parts] == [("Data", 2), ("Notes", 1)]


def test_a_missing_column_leads_to_the_other_sheets(session, tmp_path):
    (tmp_path / "cover.csv").write_text("title\nReport\n")
    (tmp_path / "sales.csv").write_text("amount\n1\n")
    call = session.call
    sheets = {"Cover": "cover.csv", "Sales": "sales.csv"}
    call("create_workbook", output_file="book.xlsx", sheets=sheets)
    with pytest.raises(ToolError, match=r'No column "amount".*book\.xlsx#Sales'):
        call("query_csv", path="book.xlsx", select=["amount"])


def test_a_question_about_a_sheet_leads_to_its_cells(data_plugins, tmp_path):
    book = openpyxl.Workbook()
    for row in (["k", "n"], ["a", 10], ["b", 20], ["Total", 35]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ToolError, match=r"skip_lines=\[4\].*read_cells"):
        data_plugins().call("query_files", query="SELECT sum(n) FROM t", files={"t": "t.xlsx"})
