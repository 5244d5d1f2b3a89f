"""References move when rows, columns or sheets come and go."""

import re
from functools import cache
from xml.etree.ElementTree import canonicalize
from zipfile import ZipFile

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_host import ToolError
from mcp_host.tabular import Limits
from mcp_host_excel import jobs
from mcp_host_excel.editing.requests import Operation

pytestmark = pytest.mark.filterwarnings("ignore:Sparkline")


def write_everything(path, down=0, right=0, name="Data"):
    """Fifteen kinds of reference, all to cells from C3 on, put `down` and `right` of that."""

    def at(text):
        def moved(cell):
            return f"{cell[1]}{chr(ord(cell[2]) + right)}{cell[3]}{int(cell[4]) + down}"

        quoted = f"'{name}'" if " " in name else name
        return re.sub(r"(\$?)\b([C-J])(\$?)(\d+)\b", moved, text).replace("Data!", f"{quoted}!")

    with xlsxwriter.Workbook(path) as book:
        sheet, other = book.add_worksheet(name), book.add_worksheet("Other")
        sheet.add_table(at("C3:D6"), {"name": "T", "data": [[1, 10], [2, 20], [3, 30]]})
        sheet.write_formula(at("F4"), at('=SUM($D$4:D6)&"d4"'), None, "60d4")
        other.write_formula("A1", at("=Data!D5*2"), None, 40)
        book.define_name("Amounts", at("=Data!$D$4:$D$6"))
        sheet.print_area(at("C3:F9"))
        sheet.merge_range(at("C8:D9"), "merged")
        rule = {"type": "formula", "criteria": at("=$C4>$D$5"), "format": book.add_format()}
        sheet.conditional_format(at("D4:D6"), rule)
        sheet.data_validation(at("F5:F6"), {"validate": "list", "source": at("=$C$4:$C$6")})
        sheet.write_url(at("F7"), at("internal:Data!C4"), None, "link")
        sheet.write_comment(at("F8"), "note")
        sheet.add_sparkline(at("F9"), {"range": at("Data!D4:D6")})
        chart = book.add_chart({"type": "line"})
        chart.add_series({"categories": at("=Data!$C$4:$C$6"), "values": at("=Data!$D$4:$D$6")})
        sheet.insert_chart(at("H4"), chart)


canonical = cache(canonicalize)  # most parts are the same in every test


def contents(path):
    """The parts, without what says nothing about where things are."""
    noise = r' spans="[^"]*"|<dimension[^>]*>|<a:(off|ext) [^>]*>|margin-\w+:[\d.]+pt'
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("docProps")]
        parts = {name: canonical(archive.read(name)) for name in names}
    return {name: re.sub(noise, "", xml).split("<") for name, xml in parts.items()}


@pytest.mark.parametrize(
    ("operation", "before", "after"),
    [
        (("insert_rows", "Data!2:3"), {}, {"down": 2}),
        (("delete_rows", "Data!1:2"), {"down": 2}, {}),
        (("insert_columns", "Data!B:B"), {}, {"right": 1}),
        (("delete_columns", "Data!A:A"), {"right": 1}, {}),
        ({"operation": "rename_sheet", "name": "Data", "new_name": "Q 1"}, {}, {"name": "Q 1"}),
    ],
)
def test_the_result_is_the_workbook_as_if_written_there(edit, tmp_path, operation, before, after):
    write_everything(tmp_path / "b.xlsx", **before)
    write_everything(tmp_path / "expected.xlsx", **after)
    edit(operation)
    assert contents(tmp_path / "o.xlsx") == contents(tmp_path / "expected.xlsx")


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    path = tmp_path_factory.mktemp("everything") / "b.xlsx"
    write_everything(path)
    return path, contents(path)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["rows", "columns"]), st.integers(1, 12), st.integers(0, 2))
def test_an_insert_and_then_a_delete_give_the_same_workbook(everything, axis, start, more):
    original, expected = everything
    paths = [original, original.with_name("inserted.xlsx"), original.with_name("deleted.xlsx")]
    ends = [n if axis == "rows" else chr(ord("A") + n - 1) for n in (start, start + more)]
    for verb, source, target in zip(("insert", "delete"), paths, paths[1:], strict=False):
        operation = Operation(f"{verb}_{axis}", "Data!{}:{}".format(*ends))
        jobs.edit_cells(source, "", [operation], {}, target, Limits())
        openpyxl.load_workbook(target)
    assert contents(paths[2]) == expected


def test_what_was_deleted_becomes_ref_and_ranges_shrink(edit, opened, tmp_path):
    write_everything(tmp_path / "b.xlsx")
    reply = edit(("delete_rows", "Data!5:5"), ("delete_rows", "Data!7:7"))
    book = opened()
    assert (book["Other"]["A1"].value, reply["new_errors"]) == (
        "=Data!#REF!*2",
        ["Other!A1: #REF!"],
    )
    assert (book["Data"].tables["T"].ref, opened(results=True)["Data"]["F4"].value) == (
        "C3:D5",
        "40d4",
    )
    assert not any(cell.comment for row in book["Data"] for cell in row)
    with pytest.raises(ToolError, match="header of the table T"):
        edit(("delete_rows", "Data!3:3"))


def test_a_rule_whose_first_row_is_deleted_still_holds(edit, opened, tmp_path):
    write_everything(tmp_path / "b.xlsx")
    edit(("delete_rows", "Data!4:4"))
    assert opened()["Data"].conditional_formatting["D4:D5"][0].formula == ["$C4>$D$4"]


def test_deleting_a_sheet(book, edit, opened, parts):
    with book([["=SUM(Jan:Mar!A1)", "=Jan!A1"]]) as made:
        for number, name in enumerate(["Jan", "Feb", "Mar"], 1):
            made.add_worksheet(name).write("A1", number)
            made.define_name(f"{name}!Own", f"={name}!$A$1")
        made.get_worksheet_by_name("Jan").write_comment("A1", "note")
    edit({"operation": "delete_sheet", "name": "Jan"})
    book = opened()
    assert list(book.active.values) == [("=SUM(Feb:Mar!A1)", "=#REF!")]
    assert list(opened(results=True).active.values) == [(5, "#REF!")]
    assert book["Mar"].defined_names["Own"].value == "Mar!$A$1"
    assert not any("comments" in name for name in parts("o.xlsx"))
