"""The csv tools' edits of a workbook change only their table's cells."""

import json
from datetime import date, datetime

import openpyxl
import pytest
import xlsxwriter
import xlwt

from mcp_host import ToolError
from mcp_host.loading import discovery

DATA = [
    ["a", date(2024, 1, 1), 4, 12.5],
    [" b ", date(2024, 1, 2), 2, 3],
    ["c", date(2024, 1, 3), 1, 1],
]


@pytest.fixture
def session(serve):
    return serve(*(discovery.load(discovery.PLUGINS, name) for name in ("csv", "excel")))


@pytest.fixture
def orders(tmp_path):
    def orders(*, declared=False, beside=False, name="b.xlsx"):
        with xlsxwriter.Workbook(tmp_path / name, {"default_date_format": "d mmm yy"}) as book:
            sheet, money = book.add_worksheet("Data"), book.add_format({"num_format": "0.00"})
            names = ["item", "day", "qty", "price", "cost", "share"]
            sheet.write_row("A1", names)
            if declared:
                sheet.add_table(
                    "A1:F5",
                    {"name": "T", "total_row": True, "columns": [{"header": n} for n in names]},
                )
            for row, values in enumerate(DATA, 2):
                sheet.write_row(f"A{row}", values)
                sheet.write_formula(f"E{row}", f"=C{row}*D{row}", money)
                sheet.write_formula(f"F{row}", f"=E{row}/SUM(E$2:E$4)")
            sheet.write_row("A5", ["Total", None, None, None, "=SUM(E2:E4)"])
            sheet.data_validation("C2:C4", {"validate": "integer", "criteria": ">", "value": 0})
            if beside:
                sheet.write_column("I2", ["x", "y", "z", "w"])
            book.add_worksheet("Sum").write("A1", "=Data!E5*2")

    return orders


def sheet_of(path, *, results=False):
    return openpyxl.load_workbook(path, data_only=results)["Data"]


def where(item):
    return [{"column": "item", "operator": "=", "value": item}]


def test_an_update_in_place_brings_results_along(session, orders, tmp_path):
    orders()
    call = {"path": "b.xlsx", "match": where("a"), "set": {"qty": 10}, "output_file": "b.xlsx"}
    dry = session.call("update_rows", **call, overwrite=True)
    reply = session.call("update_rows", **call, overwrite=True, dry_run=False)
    assert reply["recomputed"] == dry["recomputed"]
    changes = {one["cell"]: (one["old"], one["new"]) for one in reply["recomputed"]}
    assert (changes["Data!E2"], changes["Sum!A1"]) == ((50, 125), (114, 264))
    assert sheet_of(tmp_path / "b.xlsx")["E2"].value == "=C2*D2"
    assert sheet_of(tmp_path / "b.xlsx", results=True)["E5"].value == 132


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("beside", [False, True])
def test_an_append_grows_the_table_above_its_totals(session, orders, tmp_path, declared, beside):
    orders(declared=declared, beside=beside)
    rows = [{"item": "=d", "day": "2024-01-04", "qty": 3, "price": 1}]
    written = (
        tmp_path / session.call("append_rows", path="b.xlsx#Data!A1:F5", rows=rows)["output_file"]
    )
    sheet = sheet_of(written)
    new = ["=d", datetime(2024, 1, 4), 3, 1, "=C5*D5", "=E5/SUM(E$2:E$5)"]
    assert [cell.value for cell in sheet[5][:6]] == new
    assert (sheet["A5"].data_type, sheet["B5"].number_format, sheet["E5"].number_format) == (
        "s",
        "d mmm yy",
        "0.00",
    )
    assert (sheet["E6"].value, sheet_of(written, results=True)["E6"].value) == ("=SUM(E2:E5)", 60)
    assert str(sheet.data_validations.dataValidation[0].sqref) == "C2:C5"
    assert [table.ref for table in sheet.tables.values()] == ["A1:F6"] * declared
    assert sheet["I5"].value == ("w" if beside else None)


def test_a_delete_leaves_what_stands_beside_the_table(session, orders, tmp_path):
    orders(beside=True, name="b.xlsm")
    reply = session.call("delete_rows", path="b.xlsm#Data!A1:F5", match=where("a"), dry_run=False)
    assert reply["output_file"] == "output/b-filtered.xlsm"
    sheet = sheet_of(tmp_path / reply["output_file"], results=True)
    assert [cell.value for cell in sheet["A"]] == ["item", " b ", "c", "Total", None]
    assert sheet["E4"].value == 7
    assert [cell.value for cell in sheet["I"]] == [None, "x", "y", "z", "w"]


def test_scattered_rows_go_in_one_pass(session, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "b.xlsx") as book:
        sheet = book.add_worksheet("Data")
        sheet.write_row("A1", ["item", "n", "twice"])
        for row in range(2, 603):
            sheet.write_row(f"A{row}", ["ab"[row % 2], row, f"=B{row}*2"])
        sheet.write_row("A603", ["Total", None, "=SUM(C2:C602)"])
    call = {"path": "b.xlsx", "match": where("a"), "output_file": "o.xlsx", "dry_run": False}
    reply = session.call("delete_rows", **call)
    rows = list(sheet_of(tmp_path / "o.xlsx").values)
    assert rows[1:-1] == [("b", 2 * row - 1, f"=B{row}*2") for row in range(2, 302)]
    assert rows[-1] == ("Total", None, "=SUM(C2:C301)")
    [total] = (one for one in reply["recomputed"] if one["cell"] == "Data!C302")
    assert (total["old"], total["new"]) == (2 * sum(range(2, 603)), 2 * sum(range(3, 603, 2)))


def test_cleaning_renames_a_declared_column_and_spares_formulas(session, orders, tmp_path):
    orders(declared=True)
    operations = [
        {"operation": "trim_whitespace"},
        {"operation": "rename", "columns": ["item"], "value": "what"},
        {"operation": "replace", "columns": ["cost"], "find": "6", "value": 0},
    ]
    reply = session.call("clean_csv", path="b.xlsx", operations=operations)
    sheet = sheet_of(tmp_path / reply["output_file"])
    assert (sheet["A3"].value, sheet["E3"].value) == ("b", "=C3*D3")
    assert sheet["A1"].value == sheet.tables["T"].column_names[0] == "what"


def test_a_copy_that_would_freeze_formulas_is_refused(session, orders, tmp_path):
    orders()
    call = {"match": where("a"), "set": {"qty": 1}}
    with pytest.raises(ToolError, match="would freeze"):
        session.call("update_rows", path="b.xlsx", output_file="o.csv", **call)
    sheet = (book := xlwt.Workbook()).add_sheet("Data")
    for row, values in enumerate([["item", "qty"], ["a", 2], ["b", 3]]):
        sheet.write(row, 0, values[0])
        sheet.write(row, 1, values[1])
    book.save(tmp_path / "b.xls")
    assert session.call("update_rows", path="b.xls", **call)["changed_rows"] == 1
    sheet.write(0, 2, "twice")
    sheet.write(1, 2, xlwt.Formula("B2*2"))
    book.save(tmp_path / "b.xls")
    with pytest.raises(ToolError, match=r"save it as \.xlsx"):
        session.call("update_rows", path="b.xls", **call)


def test_create_csv_writes_a_date_as_a_date_and_tells_of_formulas_as_text(session, tmp_path):
    call = {"columns": ["day", "note"], "rows": [{"day": "2024-01-31", "note": "=1+1"}]}
    call |= {"column_types": {"day": "date"}, "spreadsheet_formula_policy": "preserve"}
    [warning] = session.call("create_csv", output_file="o.xlsx", **call)["warnings"]
    cell = openpyxl.load_workbook(tmp_path / "o.xlsx").active["A2"]
    assert (cell.value, cell.number_format) == (datetime(2024, 1, 31), "yyyy-mm-dd")
    assert "are text in a workbook" in warning
    session.call("create_csv", output_file="o.json", **call)
    assert json.loads((tmp_path / "o.json").read_text())[0]["day"] == "2024-01-31"


@pytest.mark.parametrize("amount", ["$5.00", "20%"])
def test_an_amount_that_would_be_text_among_numbers_is_refused(session, orders, amount):
    orders()
    with pytest.raises(ToolError, match="Pass a JSON number"):
        session.call("update_rows", path="b.xlsx", match=where("a"), set={"price": amount})
