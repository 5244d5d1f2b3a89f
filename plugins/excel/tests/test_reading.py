import re
import zipfile
from datetime import date

import openpyxl
import pytest

from mcp_host import ToolError
from mcp_host.tabular import Limits, Part
from mcp_host_excel.drivers import Workbook

ROWS = [["item", "qty"], ["a", 1], ["b", 2]]
TEXT = [["item", "qty"], ["a", "1"], ["b", "2"]]


def rewrite(path, change, member="xl/worksheets/sheet1.xml"):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member].decode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_the_default_is_the_first_visible_sheet_with_cells(book, read, tables):
    with book([["old"], [1]]) as made:
        made.add_worksheet("Blank").write_blank("C3", None, made.shown("0.0"))
        sheet = made.add_worksheet("Now")
        for at, row in enumerate(ROWS):
            sheet.write_row(at + 4, 2, row)
        sheet.activate()
        made.sheet.hide()
    rows, warnings = read("b.xlsx")
    assert rows == TEXT
    assert '"Data" (hidden), "Blank"' in warnings
    assert read("b.xlsx#data") == ([["old"], ["1"]], "")
    assert tables.parts("b.xlsx") == [
        Part("Data", "sheet", 2, 1, hidden=True),
        Part("Blank", "sheet", 0, 0),
        Part("Now", "sheet", 3, 2),
    ]


def test_ranges_tables_and_names(book, read, tables):
    with book(ROWS) as made:
        columns = [{"header": "who"}, {"header": "n", "total_function": "sum", "total_value": 7}]
        data = [["x", 3], ["y", 4]]
        made.sheet.add_table(
            "E5:F8", {"name": "T", "columns": columns, "data": data, "total_row": True}
        )
        made.sheet.add_table("H1:I2", {"name": "Bare", "data": data, "header_row": False})
        made.define_name("Stock", "=Data!$A$1:$B$3")
        made.define_name("Data!Local", "=Data!$A$1:$B$3")
        made.define_name("Other", "=Data!$A$1:$B$2")
        made.add_worksheet("Other").write_column("A1", ["sheet", 9])
    for part in ("Data!A1:B3", "'Data'!$A:$B", "stock", "Local", "Data!Local"):
        assert read(f"b.xlsx#{part}")[0] == TEXT
    assert read("b.xlsx#T")[0] == [["who", "n"], ["x", "3"], ["y", "4"]]
    assert read("b.xlsx#Bare")[0] == [["Column1", "Column2"], ["x", "3"], ["y", "4"]]
    assert read("b.xlsx#Other")[0] == [["sheet"], ["9"]]
    assert Part("T", "table", 4, 2) in tables.parts("b.xlsx")
    for part, message in [("Stok", "Stock"), ("Data!B", "no range"), ("Data!X1:Y2", "empty")]:
        with pytest.raises(ToolError, match=message):
            read(f"b.xlsx#{part}")


def test_a_range_that_cuts_a_merged_label_keeps_it(book, read):
    with book([["region", "n"], [None, 1], [None, 2], [None, 3]]) as made:
        made.sheet.merge_range("A2:A4", "North")
    assert read("b.xlsx#Data!A3:B4", header_mode="none")[0][1:] == [["North", "2"], ["North", "3"]]


@pytest.mark.parametrize(
    ("value", "shown", "expected"),
    [
        (603, "00000", "00603"),
        (1234567, "000\\-00\\-0000", "001-23-4567"),
        (12, '"INV-"0000', "INV-0012"),
        (123456, "000", "123456"),
        (1.5, "000", "1.5"),
        (7, '00" kg"', "7"),
        (0.256, "0%", "0.256"),
        (1234567, "#,##0,", "1234567"),
        (1459.0500000000002, "0.0", "1459.05"),
        (1.25, "[h]:mm", "30:00:00"),
        (1.25, "h:mm", "30:00:00"),
        (-0.25, "h:mm", "-06:00:00"),
        (0.5, "h:mm", "12:00:00"),
        (1.25, "[$-en-US]h:mm", "30:00:00"),
        (1.25, "[$-x-systime]h:mm:ss AM/PM", "30:00:00"),
        (0.5, "mm:ss.00", "12:00:00"),
        (12.5, "0.00 kWh", "12.5"),
        (-1200.5, "#,##0.00 USD", "-1200.5"),
        (3, "General hrs", "3"),
        (45000, 31, "2023-03-15"),
        (-1, "yyyy-mm-dd", "1899-12-29"),
        (45000.5, "yyyy-mm-dd", "2023-03-15 12:00:00"),
    ],
)
def test_a_format_changes_a_value_only_where_it_gives_its_meaning(
    book, read, value, shown, expected
):
    with book([["name", "value"], ["a"]]) as made:
        made.sheet.write("B2", value, made.shown(shown))
    assert read("b.xlsx")[0][1] == ["a", expected]


def test_text_formatted_as_text_stays_text(book, tables):
    with book([["code", "typed"], [None, "12"], [None, "13"]]) as made:
        made.sheet.write_column("A2", ["12", "13"], made.shown("@"))
    assert [column.kind for column in tables.open("b.xlsx").columns] == ["string", "integer"]


def test_the_1904_date_system(book, read):
    with book([["job", "due"], ["a"]], date_1904=True) as made:
        made.sheet.write("B2", date(2024, 2, 29), made.shown("d/m/yy"))
    assert read("b.xlsx")[0][1] == ["a", "2024-02-29"]


SPELLINGS = {
    "usual": lambda xml: xml,
    "wrong dimension": lambda xml: re.sub(r'dimension ref="[^"]*"', 'dimension ref="A1"', xml),
    "prefix": lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
    "no addresses": lambda xml: re.sub(r' r="\w+"', "", xml),
    "address last": lambda xml: re.sub(r'<c( r="\w+")([^>]*)>', r"<c\2\1>", xml),
    "single quotes": lambda xml: xml.replace('"', "'"),
    "indented": lambda xml: re.sub(r"(<(?:c|f|v|row)\b)", r"\n  \1", xml),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_errors_placeholders_and_hidden_rows(book, read, tables, tmp_path, spelling):
    with book([["item", "qty"], ["a"], ["b"], ["c"], ["d"]]) as made:
        made.sheet.write_formula("B2", "=1/0", None, "#DIV/0!")
        made.sheet.write_formula("B3", "=1+1")
        made.sheet.write_formula("B4", "=1+2", None, 3)
        made.sheet.write("B5", 4, made.shown("000"))
        made.sheet.set_row(3, options={"hidden": True})
    rewrite(tmp_path / "b.xlsx", SPELLINGS[spelling])
    rows, warnings = read("b.xlsx")
    assert [qty for _, qty in rows[1:]] == ["", "2", "3", "004"]
    assert "(row 2) hold an error" in warnings
    assert "hidden" in warnings
    assert [item for item, _ in read("b.xlsx", hidden_rows="drop")[0][1:]] == ["a", "b", "d"]
    assert tables.parts("b.xlsx") == [Part("Data", "sheet", 5, 2)]


def test_a_text_formula_without_its_result_is_computed(book, read, tmp_path):
    with book([["item", "code"], ["a"]]) as made:
        made.sheet.write_formula("B2", '=A2&"-x"', None, "a-x")
    rewrite(tmp_path / "b.xlsx", lambda xml: xml.replace("<v>a-x</v>", ""))
    rewrite(tmp_path / "b.xlsx", lambda xml: xml.replace("fullCalcOnLoad", "x"), "xl/workbook.xml")
    assert read("b.xlsx")[0][1] == ["a", "a-x"]


def test_a_computed_zero_is_a_value(book, read, tmp_path):
    book([*ROWS, ["c", "=1-1"]]).close()
    rewrite(tmp_path / "b.xlsx", lambda xml: xml.replace("fullCalcOnLoad", "x"), "xl/workbook.xml")
    assert read("b.xlsx") == ([*TEXT, ["c", "0"]], "")


def test_openpyxls_formulas_are_computed(read, tmp_path):
    made = openpyxl.Workbook()
    for row in [*ROWS, ["c", "=B2*2"]]:
        made.active.append(row)
    made.save(tmp_path / "misnamed.xls")
    assert read("misnamed.xls") == ([*TEXT, ["c", "2"]], "")


def test_only_a_sum_of_its_own_column_marks_a_total(book, tmp_path):
    formulas = ["=SUM(B2:B3)", "=SUBTOTAL(9,B2:B3)", "=SUM(C2:C3)", "=SUM(B6,A7)", "=SUM(X!B2:B3)"]
    book([*ROWS, *(["x", formula] for formula in [*formulas, "=1"])]).close()
    shared = {"<f>SUM(B2": '<f t="shared" si="0">SUM(B2', "<f>1</f>": '<f t="shared" si="0"/>'}
    for old, new in shared.items():
        rewrite(tmp_path / "b.xlsx", lambda xml, old=old, new=new: xml.replace(old, new))
    assert Workbook().read(tmp_path / "b.xlsx", "", Limits()).grid.sum_rows == [4, 5, 9]


def test_a_sum_that_is_filled_down_is_no_total(book, tmp_path):
    running = [["x", f"=SUM(B{row - 2}:B{row - 1})"] for row in (4, 5)]
    totals = [["y", 1], ["z", "=SUBTOTAL(9,B2:B6)"], ["all", "=SUBTOTAL(9,B2:B7)"]]
    book([*ROWS, *running, *totals]).close()
    assert Workbook().read(tmp_path / "b.xlsx", "", Limits()).grid.sum_rows == [7, 8]


def test_the_grid_tells_of_tables_currencies_thousands_and_cells_without_a_value(book, tmp_path):
    with book([["a", "b", "c", "d"], [0, 0, 0, "=IFERROR(FOO(1),0)"], [0, 0, 0, "=D2+1"]]) as made:
        made.sheet.add_table("F1:F3", {"name": "T"})
        formats = {"A2": "[$€-407]0", "A3": '"£"0', "B2": "0 €", "B3": '0 "EUR"', "C2": "#,##0,"}
        for cell, code in formats.items():
            made.sheet.write(cell, 5, made.shown(code))
    grid = Workbook().read(tmp_path / "b.xlsx", "", Limits()).grid
    assert (grid.sheet, grid.tables) == ("Data", [("T", (1, 6), (3, 6), True)])
    assert (grid.currencies, grid.shown_scaled) == ({(2, 1): "€", (3, 1): "£"}, {3: 1000})
    assert list(grid.uncomputed) == [(2, 4), (3, 4)]
    assert grid.uncomputed[3, 4].startswith("depends on Data!D2, which uses FOO")


def test_parts_with_other_names(book, tmp_path):
    with book([["job", "due"], ["a"]]) as made:
        made.sheet.write("B2", date(2024, 2, 29), made.shown("d/m/yy"))
    names = re.compile(r"(workbook|styles|sharedStrings)\.xml")
    with zipfile.ZipFile(tmp_path / "b.xlsx") as old, zipfile.ZipFile(tmp_path / "c", "w") as new:
        for name in old.namelist():
            new.writestr(
                names.sub(r"\g<1>2.xml", name), names.sub(r"\g<1>2.xml", old.read(name).decode())
            )
    rows = Workbook().read(tmp_path / "c", "", Limits()).values
    assert list(rows) == [["job", "due"], ["a", date(2024, 2, 29)]]


@pytest.mark.parametrize("stray", ["XFD1048576", "Z1000000"])
def test_a_stray_cell_far_away_is_named_and_left_out(book, patch, read, stray):
    with book(ROWS) as made:
        made.sheet.write("Z99", "oops")  # XlsxWriter would go through every empty row
    patch({'<row r="99"': f'<row r="{stray.lstrip("XFDZ")}"', 'Z99"': f'{stray}"'})
    rows, warnings = read("b.xlsx")
    assert rows == TEXT
    assert f"left out 1 cell(s) far from it, such as {stray}" in warnings
    assert read(f"b.xlsx#Data!{stray}", header_mode="none")[0][1:] == [["oops"]]


def test_empty_damaged_and_oversized_workbooks_name_the_cause(book, read, tmp_path):
    book(name="empty.xlsx").close()
    book(ROWS).close()
    (tmp_path / "cut.xlsx").write_bytes((tmp_path / "b.xlsx").read_bytes()[:2000])
    (tmp_path / "cut.xls").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(2000))
    with pytest.raises(ToolError, match="max_unpacked_bytes"):
        Workbook().read(tmp_path / "b.xlsx", "", Limits(max_unpacked_bytes=1000))
    rewrite(tmp_path / "b.xlsx", lambda xml: xml[: xml.index('<row r="3"')])
    for name in ("cut.xlsx", "cut.xls", "b.xlsx"):
        with pytest.raises(ToolError, match=f"{name} is damaged"):
            read(name)
    with pytest.raises(ToolError, match="is empty"):
        read("empty.xlsx")
