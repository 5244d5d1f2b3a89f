"""read_cells: cells, the outline, trace and assume."""

import json
from datetime import date

import pytest
import xlwt

from mcp_host import ToolError


@pytest.fixture
def cells(session):
    return lambda path, **more: session.call("read_cells", path=path, **more)


@pytest.fixture
def model(book, patch):
    rows = [["item", "qty", "cost"], ["a", 2, ("=B2*Rate", 20)], ["b", 3, ("=B3*Rate", 30)]]
    with book(rows) as made:
        columns = [{"header": name} for name in rows[0]]
        made.sheet.add_table("A1:C3", {"name": "Items", "columns": columns})
        made.add_worksheet("In puts").write_column("B1", ["rate", 10])
        made.define_name("Rate", "='In puts'!$B$2")
        made.add_worksheet("Sum").write_formula("A1", "=SUM(Items[cost])", None, 50)
    patch()


def test_each_cell_is_at_its_own_address(book, cells):
    with book() as made:
        sheet = made.sheet
        sheet.write_row("B3", ["Rent", 1000.5, True, "007"])
        sheet.write("F3", date(2024, 1, 31), made.shown("d mmm yy"))
        sheet.write_formula("G3", "=1/0", None, "#DIV/0!")
        for row in (4, 5):
            for letter in "CD":
                sheet.write_formula(
                    f"{letter}{row}", f"=_xlfn.CONCAT({letter}{row - 1})", None, "x"
                )
        sheet.merge_range("A7:B7", "both")
        sheet.set_row(3, options={"hidden": True})
        sheet.set_column("E:F", options={"hidden": True})
    reply = cells("b.xlsx#Data!A1:H9")
    first = {"B3": "Rent", "C3": 1000.5, "D3": True, "E3": "007", "F3": "2024-01-31"}
    rest = {"G3": "#DIV/0!", **dict.fromkeys(["C4", "D4", "C5", "D5"], "x"), "A7": "both"}
    assert reply["cells"] == first | rest
    assert reply["formulas"] == {"G3": "=1/0", "C4:D5": "=CONCAT(C3)"}
    assert (reply["merged"], reply["hidden"]) == (["A7:B7"], ["4:4", "E:F"])
    assert cells("b.xlsx#Data!D5")["formulas"] == {"D5": "=CONCAT(D4)"}
    assert cells("b.xlsx#Data!Z9")["cells"] == {}


def test_text_formats_notes_and_links(book, cells):
    with book() as made:
        look = made.add_format({"num_format": "0.0%", "bold": True, "bg_color": "#FFFF00"})
        made.sheet.write_column("A1", [0.125, None], look)
        made.sheet.write_comment("A1", "Check this")
        made.sheet.write_url("B1", "https://example.com/a", made.add_format(), "site")
        made.sheet.write_url("B2", "internal:Data!A1", made.add_format(), "top")
    reply = cells("b.xlsx#Data", show=["text", "formats", "notes", "links"])
    assert (reply["text"], reply["notes"]) == ({"A1": "12.5%"}, {"A1": "Check this"})
    assert reply["links"] == {"B1": "https://example.com/a", "B2": "#Data!A1"}
    look = {"font": {"bold": True}, "number_format": "0.0%", "fill": "#FFFF00"}
    assert reply["formats"] == {"A1:A2": look}


@pytest.mark.parametrize(("rows", "columns"), [(900, 8), (3, 4000)])
@pytest.mark.parametrize("path", ["b.xlsx#Data", "a.csv"])
def test_a_long_range_pages_and_loses_no_cell(book, cells, tmp_path, path, rows, columns):
    table = [[row * columns + at for at in range(columns)] for row in range(rows)]
    book(table).close()
    (tmp_path / "a.csv").write_text("\n".join(",".join(map(str, row)) for row in table))
    values = []
    while path:
        reply = cells(path)
        assert "truncation" not in reply
        path, values = reply.get("next"), values + list(reply["cells"].values())
    assert list(map(int, values)) == list(range(rows * columns))


def test_a_small_range_is_a_small_reply(book, cells):
    book([[1234.56] * 10] * 20).close()
    assert len(json.dumps(cells("b.xlsx#Data!A1:J20"))) < 4000


def test_delimited_text_and_older_formats(cells, tmp_path):
    (tmp_path / "a.csv").write_text('Title\n\nid;note\n007;"a\nb"\n8;\n', encoding="utf-8-sig")
    expected = {"A1": "Title", "A3": "id", "B3": "note", "A4": "007", "B4": "a\nb", "A6": "8"}
    assert {k: v.replace("\r", "") for k, v in cells("a.csv")["cells"].items()} == expected
    sheet = (made := xlwt.Workbook()).add_sheet("Old")
    sheet.write(2, 1, 5)
    sheet.row(2).set_cell_error(2, "#DIV/0!")
    made.save(tmp_path / "b.xls")
    reply = cells("b.xls#Old")
    assert reply["cells"] == {"B3": 5, "C3": "#DIV/0!"}
    assert "save the workbook as .xlsx" in reply["warnings"][0]
    assert cells("b.xls")["sheets"] == [
        {"name": "Old", "range": "B3:C3", "labels": ["5", "#DIV/0!"], "errors": 1}
    ]


def test_the_outline(model, cells):
    reply = cells("b.xlsx")
    data = {"name": "Data", "range": "A1:C3", "labels": ["item", "qty", "cost"], "formulas": 2}
    assert reply["sheets"][0] == data
    assert (reply["tables"], reply["names"]) == (
        {"Items": "Data!A1:C3"},
        {"Rate": "'In puts'!$B$2"},
    )
    assert "findings" not in reply


def test_the_outline_points_to_what_an_auditor_looks_for(book, cells):
    rows = [["n", "double", "half", "sum"]]
    rows += ([n, f"=A{n}*2", f"=A{n}/2", f"=SUM(A$2:A{n})"] for n in range(2, 12))
    rows[4][1], rows[6][2], rows[10][1] = 99, "=A7/3", 5
    across = [1, "=A14+1", "=B14+1", 7, "=D14+1", "=E14+1"]
    book([*rows, ["=SUM(A2:A10)", "=SUM(B2:B11)", "=1/0"], [], across]).close()
    found = {text.partition(" ")[0]: text for text in cells("b.xlsx")["findings"]}
    assert sorted(found) == [f"Data!{cell}" for cell in ("A12", "B11", "B5", "C12", "C7", "D14")]
    assert "leaves out the number in A11" in found["Data!A12"]
    assert "constant" in found["Data!B5"] and "differs" in found["Data!C7"]


def test_trace_goes_through_names_tables_and_sheets(model, cells):
    assert cells("b.xlsx#Sum!A1", trace="precedents")["precedents"] == [
        {"range": "Data!C2:C3", "depth": 1, "formula": "=B2*Rate", "values": [20, 30]},
        {"range": "Data!B2:B3", "depth": 2, "values": [2, 3]},
        {"range": "'In puts'!B2", "depth": 2, "value": 10},
    ]
    steps = cells("b.xlsx#Data!B3", trace="dependents")["dependents"]
    assert [(step["range"], step["value"]) for step in steps] == [("Data!C3", 30), ("Sum!A1", 50)]


def test_a_trace_is_bounded(book, cells):
    book([[1], *([f"=A{row}+{row}"] for row in range(1, 30))]).close()
    reply = cells("b.xlsx#Data!A30", trace="precedents")
    assert [step["depth"] for step in reply["precedents"]] == [1, 2, 3, 4, 5, 6]
    assert "goes on" in reply["warnings"][0]


def test_assume_gives_other_values_beside_the_present_ones(model, cells, tmp_path):
    before = (tmp_path / "b.xlsx").read_bytes()
    reply = cells("b.xlsx#Data!B2:C3", assume={"Rate": 100, "B2": 1})
    assert reply["cells"] == {"B2": 1, "C2": 100, "B3": 3, "C3": 300}
    assert reply["present"] == {"B2": 2, "C2": 20, "C3": 30}
    again = cells("b.xlsx#Data!B2:C3", assume={"Rate": 10, "B2": "x"})
    assert again["cells"] == {"B2": "x", "C2": "#VALUE!", "B3": 3, "C3": 30}
    everywhere = cells("b.xlsx", assume={"Data!C2": 0})
    assert everywhere["cells"] == {"Data!C2": 0, "Sum!A1": 30}
    assert cells("b.xlsx#Sum!A1")["cells"] == {"A1": 50}
    assert (tmp_path / "b.xlsx").read_bytes() == before


def test_a_stored_result_stands_until_a_change_reaches_a_cell_that_we_get_wrong(book, patch, cells):
    book([[1, ("=A1*2", 999), ("=B1+1", 1000), ("=FOO()", 7), ("=D1+A1", 8)]]).close()
    patch()
    assert list(cells("b.xlsx#Data")["cells"].values()) == [1, 999, 1000, 7, 8]
    reply = cells("b.xlsx#Data", assume={"A1": 5})
    assert reply["cells"] == {"A1": 5, "D1": 7, "E1": 12}
    assert "B1 has no value" in reply["warnings"][0] and "999" in reply["warnings"][0]
    assert "C1 has no value" in reply["warnings"][1]


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("=IFERROR(FOO(1),0)", "FOO"),
        ("=IFERROR([1]Sheet1!A1,0)", "another workbook"),
        ("=IFERROR(B1,0)", "circular"),
        ("=SUM(A:A)", "circular"),
        ("=IFERROR(Hidden,0)", "BAR"),
    ],
)
def test_what_cannot_be_computed_has_no_value_and_nor_has_what_reads_it(
    book, cells, formula, cause
):
    with book([[formula, "=A1+1", "=1+1", '=SUM(INDIRECT("A1"))']]) as made:
        made.define_name("Hidden", "=BAR(1)")
    reply = cells("b.xlsx#Data")
    assert reply["cells"] == {"C1": 2}
    assert cause in reply["warnings"][0]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=ROWS(D$1:D1)", 1),
        ('=SUMIF(A1:A3,">1",B1)', 50),
        ("=SUM(OFFSET(A1,1,1,2))", 50),
        ("=SUM(A1:INDEX(B:B,2))", 33),
        ("=SUBTOTAL(9,B1:B4)", 60),
        ("=ISFORMULA(B4)", True),
    ],
)
def test_a_formula_gets_all_the_cells_that_it_reads(book, cells, formula, expected):
    book([[1, 10, None, formula], [2, 20], [3, 30], [None, ("=SUBTOTAL(9,B1:B3)", 60)]]).close()
    assert cells("b.xlsx#Data!D1")["cells"] == {"D1": expected}


def test_mistakes_name_the_way_out(model, cells):
    for path, more, message in [
        ("b.xlsx#Dta!A1", {}, "Data"),
        ("b.xlsx", {"trace": "precedents"}, "b.xlsx#Data!B2"),
        ("b.xlsx#Sum", {"assume": {"Data!B2:B3": 1}}, "single cells"),
        ("*.xlsx", {}, "pattern"),
    ]:
        with pytest.raises(ToolError, match=message):
            cells(path, **more)
