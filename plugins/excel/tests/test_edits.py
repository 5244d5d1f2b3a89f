"""edit_workbook: values, formulas and their results, formats, sorting, and refusals."""

import re
import sys
from datetime import date, datetime

import pytest

from mcp_host import Missing, ToolError
from mcp_host.tabular import Limits
from mcp_host_excel import jobs, plugin
from mcp_host_excel.editing.requests import Operation

SHEET = "xl/worksheets/sheet1.xml"
ROWS = [
    ["item", "qty", "price", "cost"],
    ["a", 4, 12.5, ("=B2*C2", 50)],
    ["b", 2, 3, ("=B3*C3", 6)],
    ["Total", None, None, ("=SUM(D2:D3)", 56)],
]


@pytest.fixture
def orders(book, patch):
    with book(ROWS) as made:
        made.sheet.write_rich_string("F1", "rich ", made.add_format({"bold": True}), "text")
        made.sheet.write_comment("A2", "note")
        made.add_worksheet("Other").write_formula("A1", "=Data!D4*2", None, 112)
        made.add_worksheet("Alone").write_formula("A1", "=1+1", None, 2)
    patch()


def values(*rows):
    return {"values": list(rows)}


def test_one_cell_changes_with_what_depends_on_it_and_nothing_else(orders, edit, parts, tmp_path):
    dry = edit(("set", "Data!B2", values([10])), dry_run=True)
    assert not (tmp_path / "o.xlsx").exists()
    reply = edit(("set", "Data!B2", values([10])))
    assert reply == dry | {"file_written": True}
    assert reply["written"] == [{"cell": "Data!B2", "old": 4, "new": 10}]
    changes = [(one["cell"], one["old"], one["new"]) for one in reply["recomputed"]]
    assert changes == [("Data!D2", 50, 125), ("Data!D4", 56, 131), ("Other!A1", 112, 262)]
    expected = parts("b.xlsx")
    for old, new in [(4, 10), (50, 125), (56, 131), (112, 262)]:
        pattern = rf'(<c r="(?:B2|D2|D4|A1)">(?:<f>[^<]*</f>)?)<v>{old}<'
        expected = {name: re.sub(pattern, rf"\1<v>{new}<", xml) for name, xml in expected.items()}
    assert parts("o.xlsx") == expected


def test_a_result_that_cannot_be_trusted_is_removed(book, patch, edit, opened, parts, session):
    book([[1, ("=FOO(A1)", 5), ("=B1+1", 6), ("=A1*0", 0), ("=FOO(0)", 0)]]).close()
    patch()
    warnings = edit(("set", "A1", values([2])))["warnings"]
    assert "B1 has no value: it uses FOO" in warnings[0] and "C1" in warnings[1]
    assert list(opened(results=True).active.values) == [(2, None, None, 0, 0)]
    assert 'fullCalcOnLoad="1"' in parts("o.xlsx")["xl/workbook.xml"]
    assert session.call("read_cells", path="o.xlsx#Data")["cells"] == {"A1": 2, "D1": 0, "E1": 0}


def test_a_new_error_is_named(orders, edit):
    errors = edit(("set", "Data!B3", values(["two"])))["new_errors"]
    assert errors == ["Data!D3:D4: #VALUE!", "Other!A1: #VALUE!"]


@pytest.mark.parametrize("settings", [{}, {"date_1904": True}])
def test_values_keep_their_kind_and_look_like_their_neighbours(book, edit, opened, settings):
    with book([["day", "amount", "code"]], **settings) as made:
        made.sheet.write("A2", date(2024, 1, 1), made.shown("d/m/yy"))
        made.sheet.write("B2", 1, made.shown("0.00"))
    edit(
        (
            "set",
            "A3",
            values(["2024-02-29", 5, "007", "=1+1", True, " a<\x01 ", "2024-01-01 10:30"]),
        )
    )
    row = opened().active[3]
    expected = [datetime(2024, 2, 29), 5, "007", "=1+1", True]
    assert [cell.value for cell in row[:5]] == expected and row[3].data_type == "s"
    assert [cell.number_format for cell in row[:2]] == ["d/m/yy", "0.00"]
    assert row[6].value == datetime(2024, 1, 1, 10, 30)


def test_a_table_is_put_at_a_cell(orders, edit, opened, tmp_path):
    (tmp_path / "a.csv").write_text("day,amount,zip\n2024-01-31,1200.50,00603\n")
    edit({"operation": "add_sheet", "name": "New one"}, ("set", "'New one'!B2", {"table": "a.csv"}))
    sheet = opened()["New one"]
    assert [cell.value for cell in sheet[3]] == [None, datetime(2024, 1, 31), 1200.5, "00603"]
    assert (sheet["B2"].value, sheet["C3"].number_format) == ("day", "#,##0.00")


def test_a_formula_is_filled_and_stored_as_excel_stores_it(orders, edit, opened, parts):
    edit(
        ("set", "Data!E2:E3", {"formula": "=xlookup(A2,$A$2:$A$3,$D$2:$D$3)/D$4"}),
        ("set", "Data!G1", {"formula": "=SORT(B2:B3)"}),
        ("set", "Data!H1", {"formula": "=SUM(G1#)+G2"}),
    )
    assert opened().active["E3"].value == "=_xlfn.XLOOKUP(A3,$A$2:$A$3,$D$2:$D$3)/D$4"
    results = opened(results=True).active
    assert [results[cell].value for cell in ("E3", "G1", "G2", "H1")] == [6 / 56, 2, 4, 10]
    assert re.search(
        r'<c r="G1"[^>]* cm="1"[^>]*><f t="array" ref="G1:G2">_xlfn._xlws.SORT',
        parts("o.xlsx")[SHEET],
    )
    assert "XLDAPR" in parts("o.xlsx")["xl/metadata.xml"]


def test_a_spill_grows_shrinks_and_never_covers_a_cell(book, edit, opened):
    book([[2, None, "=B3"], [], [], [], [None, "=1+1"]]).close()
    edit(("set", "B1", {"formula": "=SEQUENCE(A1)"}))

    def after(count):
        reply = edit(("set", "A1", values([count])), path="o.xlsx")
        sheet = opened(results=True).active
        return [sheet[cell].value for cell in ("B1", "B2", "B3", "C1")], reply["warnings"]

    assert after(3) == ([1, 2, 3, 3], [])
    assert after(1) == ([1, None, None, 0], [])
    assert after(5) == (["#VALUE!", None, None, 0], ["Data!B1 gives #SPILL! in Excel."])


def test_replacing_the_first_of_a_shared_formula_keeps_the_others(book, patch, edit, opened):
    book([[n, (f"=A{n}*2", 2 * n)] for n in (1, 2, 3)]).close()
    follower = '<f t="shared" si="0"/>'
    patch(
        {
            "<f>A1": '<f t="shared" ref="B1:B3" si="0">A1',
            "<f>A2*2</f>": follower,
            "<f>A3*2</f>": follower,
        }
    )
    edit(("clear", "B1"), ("set", "A3", values([10])))
    assert [cell.value for cell in opened().active["B"]] == [None, "=A2*2", "=A3*2"]
    assert opened(results=True).active["B3"].value == 20


def test_a_tables_header_and_formulas_stay_in_step(book, edit, opened):
    with book() as made:
        columns = [
            {"header": "qty"},
            {"header": "twice", "formula": "=T[@[qty]]*2"},
            {"header": "x"},
        ]
        made.sheet.add_table("A1:C3", {"name": "T", "columns": columns, "data": [[1], [2]]})
        made.sheet.write("E1", "=SUM(T[qty])")
    edit(
        ("set", "A1", values(["n [#]"])),
        ("set", "C2:C3", {"formula": "=[@twice]+1"}),
        ("insert_rows", "3:3"),
    )
    sheet = opened().active
    assert sheet.tables["T"].column_names == ["n [#]", "twice", "x"]
    assert sheet["E1"].value == "=SUM(T[n '['#']])"
    assert sheet["C3"].value == sheet["C4"].value == "=T[[#This Row],[twice]]+1"
    assert [cell.value for cell in opened(results=True).active["C"]] == ["x", 3, 1, 5]
    with pytest.raises(ToolError, match="different text"):
        edit(("set", "A1", values(["Twice"])))


def test_sort_moves_cells_formulas_and_notes(orders, edit, opened):
    edit(("sort", "Data!A1:D3", {"by": ["cost"]}))
    sheet = opened().active
    assert list(sheet.values)[1][:4] == ("b", 2, 3, "=B2*C2")
    assert (sheet["A3"].comment.text, sheet["A2"].comment) == ("note", None)
    assert [cell.value for cell in opened(results=True).active["D"]] == ["cost", 6, 50, 56]


def test_sort_orders_as_excel_does(book, edit, opened):
    book([["b", 1], [None, 2], [10, 3], ["Á", 4], [9, 5], ["b", 6]]).close()
    edit(("sort", "A:B", {"by": ["A", "B desc"]}))
    assert [cell.value for cell in opened().active["B"]] == [5, 3, 4, 6, 1, 2]


def test_formats(orders, edit, opened):
    look = {
        "number_format": '0.0" kg"',
        "font": {"bold": True},
        "fill": "#ffc7ce",
        "border": "thin",
    }
    edit(
        ("format", "Data!B2:B3", look | {"alignment": "center", "width": 20}),
        ("format", "Data!C:C", {"number_format": "0%"}),
        ("format", "Data!D2:D3", {"when": "=D2>10", "font": {"color": "#FF0000"}}),
    )
    sheet = opened().active
    cell = sheet["B3"]
    assert (cell.number_format, cell.font.b, cell.font.name) == ('0.0" kg"', True, "Calibri")
    assert (cell.fill.fgColor.rgb, cell.border.top.style) == ("FFFFC7CE", "thin")
    assert (sheet.column_dimensions["B"].width, sheet["C2"].number_format) == (20, "0%")
    assert (sheet["A2"].font.b, sheet["D2"].value) == (False, "=B2*C2")
    [rule] = sheet.conditional_formatting["D2:D3"]
    assert (rule.formula, rule.dxf.font.color.rgb) == (["D2>10"], "FFFF0000")


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        (("set", "Data!E1", {"formula": "=SUM(1"}), "does not parse"),
        (("set", "Data!E1", {"formula": "=IF(1)"}), "IF does not take 1"),
        (("set", "Data!E1", {"formula": "=Dta!A1"}), 'Did you mean "Data"'),
        (("set", "Data!E1", {"formula": '=IFERROR(_xlfn.webservice("x"),0)'}), "WEBSERVICE"),
        (("set", "Data!E1", {"formula": "=app|topic!item"}), "DDE"),
        (("set", "Data!E1", {"formula": "='[b.xlsx]S'!A1"}), "another file"),
        (("set", "Data!E1", {"formula": '=HYPERLINK("x"&A1)'}), "HYPERLINK"),
        (("set", "Data!A1:B1", values([1, 2, 3])), "do not fit"),
        (("set", "Data!A1", values(["x" * 40_000])), "32,767"),
        (("set", "A1", values([1])), "as in Data!A1"),
        (("set", "Data!A1", {}), "one of values"),
        (("clear", "Data!A1", {"fill": "none"}), "not fill"),
        (("format", "Data!A1", {"fill": "reddish"}), "no colour"),
        (("format", "Data!A1", {"number_format": '0"'}), "no number format"),
        (("sort", "Data!A1:D3", {"by": ["nope"]}), "neither a column"),
        ({"operation": "add_sheet", "name": "data"}, "already"),
    ],
)
def test_a_refusal_writes_nothing(orders, edit, tmp_path, operation, message):
    with pytest.raises(ToolError, match=f"Operation 2.*{message}"):
        edit(("set", "Data!B2", values([1])), operation)
    assert not (tmp_path / "o.xlsx").exists()


def test_locked_cells_arrays_merges_and_an_open_file_are_refused(book, edit, tmp_path):
    with book([[1]]) as made:
        made.sheet.write("B1", 2, made.add_format({"locked": False}))
        made.sheet.protect()
        other = made.add_worksheet("Free")
        other.write_array_formula("A1:A2", "{=Data!A1:A2}")
        other.merge_range("C1:D1", "x")
    edit(("set", "Data!B1", values([3])), ("clear", "Free!A1:A2"))
    for operation, message in [
        (("set", "Data!A1", values([3])), "A1 is locked"),
        (("insert_rows", "Data!1:1"), "protected"),
        (("set", "Free!A2", values([3])), "part of an array"),
        (("insert_rows", "Free!2:2"), "part of an array"),
        (("set", "Free!D1", values([3])), "value is in C1"),
    ]:
        with pytest.raises(ToolError, match=message):
            edit(operation)
    (tmp_path / "~$b.xlsx").touch()
    with pytest.raises(ToolError, match="open in Excel"):
        edit(("clear", "Free!C1"), output_file="b.xlsx")


def test_a_result_that_we_got_wrong_stays_away_in_later_calls(book, edit, session):
    book([[1, ("=A1*2", 999), ("=A1*3", 3), ("=B1+C1", 5)]]).close()
    edit(("set", "A1", values([2])))
    edit(("set", "A1", values([3])), path="o.xlsx")
    reply = session.call("read_cells", path="o.xlsx#Data")
    assert reply["cells"] == {"A1": 3, "C1": 9}
    assert "engine disagreed" in reply["warnings"][0]


def test_without_the_engine_all_but_computing_works(orders, opened, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "formulon", None)
    operations = [Operation("set", "Data!B2", values=[[1]]), Operation("insert_rows", "Data!3:3")]
    report = jobs.edit_cells(tmp_path / "b.xlsx", "", operations, {}, tmp_path / "o.xlsx", Limits())
    assert "not installed" in report.warnings[0]
    assert [cell.value for cell in opened(results=True).active["D"]] == [
        "cost",
        None,
        None,
        6,
        None,
    ]
    assert isinstance(plugin.mcp_detect()["excel.formulas"], Missing)


def test_sort_leaves_the_header_and_the_totals_in_place(orders, edit, opened):
    warnings = edit(("sort", "Data!A:D", {"by": ["B"]}))["warnings"]
    sheet = opened(results=True).active
    assert [cell.value for cell in sheet["D"]] == ["cost", 6, 50, 56]
    assert warnings == ["The totals from row 4 stayed in place."]
    [warning] = edit(("sort", "Data!A2:C3", {"by": ["B"]}))["warnings"]
    assert "D2:D3 was not in the range" in warning


def test_sort_asks_about_a_header_and_refuses_a_subtotal(book, edit, opened):
    book([["name", None, 2], ["cook", None, 1], ["co-op", None, "=C1+C2"], ["b", None, 5]]).close()
    with pytest.raises(ToolError, match="header=true"):
        edit(("sort", "A:A", {"by": ["A"]}))
    with pytest.raises(ToolError, match="Row 3 is a total"):
        edit(("sort", "C:C", {"by": ["C"]}))
    edit(("sort", "A:A", {"by": ["A"], "header": True}))
    assert [cell.value for cell in opened().active["A"]] == ["name", "b", "cook", "co-op"]


def test_a_formula_that_we_get_wrong_is_not_trusted_after_a_sort(book, edit, opened):
    book([[2, ("=A1*2", 999)], [1, ("=A2*2", 2)]]).close()
    edit(("sort", "A1:B2", {"by": ["A"]}))
    assert opened(results=True).active["B2"].value is None


def test_a_total_takes_in_numbers_written_before_it(book, edit, opened):
    book([[1, 2, "=SUM(A1:B1)"], [3, 4, "=SUM(A2:B2)"], ["=SUM(A1:A2)", "=SUM(B1:B2)"]]).close()
    reply = edit(
        ("insert_columns", "C:C"),
        ("set", "C1", values([10], [20])),
        ("insert_rows", "3:4"),
        ("set", "A3", values([100])),
        ("set", "B3", {"formula": "=SUM(B1:B2)"}),
    )
    sheet = opened(results=True).active
    assert [sheet[cell].value for cell in ("D1", "D2", "A5")] == [13, 27, 104]
    assert opened().active["B5"].value == "=SUM(B1:B2)"
    assert "Data!D1:D2 now take in" in reply["warnings"][0]


def test_a_name_beside_a_tables_header_adds_a_column(book, edit, opened):
    with book([[], [1], [2], [], ["=SUM(T[])"]]) as made:
        made.sheet.add_table("A1:A3", {"name": "T", "columns": [{"header": "qty"}]})
    edit(
        ("set", "B1", values(["twice"])),
        ("set", "B2:B3", {"formula": "=[@qty]*2"}),
        ("set", "B5", {"formula": "=VLOOKUP(2,T,2,0)"}),
    )
    table = opened().active.tables["T"]
    assert (table.ref, table.autoFilter.ref) == ("A1:B3", "A1:B3")
    assert table.column_names == ["qty", "twice"]
    assert opened().active["B5"].value == "=VLOOKUP(2,T[],2,0)"
    assert list(opened(results=True).active.values)[4] == (9, 4)


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        (("clear", "B1"), [None, None, None, 0]),
        (("set", "B1", {"formula": "=SEQUENCE(2)"}), [1, 2, None, 3]),
        (("insert_rows", "2:2"), [1, 2, 3, None, 6]),
        (("delete_rows", "2:2"), [1, 2, 3]),
    ],
)
def test_a_spill_gives_way_to_an_edit(book, edit, opened, operation, expected):
    book([[], [], [], [None, None, "=SUM(B:B)"]]).close()
    edit(("set", "B1", {"formula": "=SEQUENCE(3)"}))
    edit(operation, path="o.xlsx")
    rows = list(opened(results=True).active.values)
    assert [row[2] if row[1] is None else row[1] for row in rows] == expected
    assert rows[-1][2] == sum(row[1] or 0 for row in rows)


def test_a_formula_that_gives_a_date_shows_one(book, edit, opened):
    with book() as made:
        made.sheet.write_row("A1", [date(2024, 1, 31), date(2024, 1, 1)], made.shown("d/m/yy"))
    formulas = {"C1": "=A1+30", "D1": "=EOMONTH(A1,1)", "E1": "=A1-B1"}
    edit(*(("set", cell, {"formula": formula}) for cell, formula in formulas.items()))
    [row] = opened(results=True).active.values
    assert row[2:] == (datetime(2024, 3, 1), datetime(2024, 2, 29), 30)


def test_text_in_place_of_a_number_is_named(orders, edit):
    assert 'holds the text "12"' in edit(("set", "Data!B2", values(["12"])))["warnings"][0]
