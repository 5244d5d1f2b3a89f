"""Each kind of edit on workbooks that Excel saved, judged by lxml, openpyxl and LibreOffice."""

import math
import os
import re
import subprocess
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest
from lxml import etree
from openpyxl.utils import get_column_letter, quote_sheetname

from mcp_host import ToolError
from mcp_host.tabular import Limits
from mcp_host_excel import jobs
from mcp_host_excel.editing.requests import Font, Operation

CORPUS = sorted(Path(os.environ.get("MCP_HOST_CORPORA", "none"), "workbooks").glob("*.xls[xm]"))
pytestmark = [
    pytest.mark.skipif(not CORPUS, reason="MCP_HOST_CORPORA is not set"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]
UNLIKE_LIBREOFFICE = {"FormulaEvalTestData_Copy.xlsx"}
"""It adds up ranges with truth values in them, which only LibreOffice counts."""
CELL_TAGS = {"c", "v", "f", "row", "is", "t"}
ALWAYS_RECALCULATE = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Calc/Formula/Load"><prop oor:name="OOXMLRecalcMode">
<value>0</value></prop></item></oor:items>"""


def cells_of(path, *, results):
    book = openpyxl.load_workbook(path, data_only=results, read_only=True, keep_links=False)
    found = {}
    for sheet in book.worksheets:
        sheet.reset_dimensions()
        filled = (cell for row in sheet.iter_rows() for cell in row if cell.value is not None)
        found |= {(sheet.title, c.row, c.column): getattr(c.value, "text", c.value) for c in filled}
    book.close()
    return found


def features(path):
    """The parts that are no XML, and how often each element occurs in the others."""
    found = Counter()
    with ZipFile(path) as archive:
        for name in archive.namelist():
            if not name.endswith((".xml", ".rels")):
                found[name, "" if name.endswith(".vml") else archive.getinfo(name).CRC] += 1
            elif "calcChain" not in name:
                root = etree.fromstring(archive.read(name))
                kept = (e for e in root.iter("{*}*") if "calcChain" not in str(e.attrib))
                tags = (etree.QName(element).localname for element in kept)
                found.update((name, tag) for tag in tags if tag not in CELL_TAGS)
    return found


def edits_for(path):
    """By kind. They aim at a number that a formula reads, where there is one."""
    cells = cells_of(path, results=False)
    text = " ".join(v for v in cells.values() if isinstance(v, str) and v.startswith("="))
    used = set(re.findall(r"[A-Z]+\d+", text.replace("$", "")))
    numbers = [key for key, value in cells.items() if type(value) in (int, float)]
    read = [key for key in numbers if f"{get_column_letter(key[2])}{key[1]}" in used]
    sheet, row, column = next(iter(read or numbers or cells), (None, 0, 0))
    if sheet is None:
        return {}, None
    letter, prefix = get_column_letter(column), quote_sheetname(sheet)
    cell, rows, columns = (
        f"{prefix}!{a}" for a in (f"{letter}{row}", f"{row}:{row}", f"{letter}:{letter}")
    )
    edits = {
        "set": [Operation("set", cell, values=[[7]])],
        "clear": [Operation("clear", cell)],
        "formula": [
            Operation("add_sheet", name="New"),
            Operation("set", "New!A1", formula=f"={cell}"),
        ],
        "format": [Operation("format", cell, font=Font(bold=True), fill="#FFFF00", width=20)],
        "rename": [Operation("rename_sheet", name=sheet, new_name="Bob's new")],
        "insert_rows": [Operation("insert_rows", rows)],
        "insert_columns": [Operation("insert_columns", columns)],
        "delete_rows": [Operation("delete_rows", rows)],
        "delete_columns": [Operation("delete_columns", columns)],
        "there_and_back": [Operation("insert_rows", rows), Operation("delete_rows", rows)],
        "sort": [
            Operation("sort", f"{cell}:{letter}{row + 3}", by=[f"{letter} desc"], header=False)
        ],
    }
    return edits, (sheet, row, column)


def where_it_was(kind, key, target):
    """A cell's place before the edit, or None for a new one."""
    sheet, *place = key
    if kind == "rename" and sheet == "Bob's new":
        return target[0], *place
    if sheet == target[0] and kind.startswith(("insert", "delete")):
        axis = int(kind.endswith("columns"))
        if kind.startswith("insert") and place[axis] == target[1 + axis]:
            return None
        if place[axis] >= target[1 + axis]:
            place[axis] += 1 if kind.startswith("delete") else -1
    return sheet, *place


def is_aimed_at(key, target):
    return key[0] == target[0] and (key[1] == target[1] or key[2] == target[2])


def same(one, other):
    if type(one) in (int, float) and type(other) in (int, float):
        return math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-9)
    is_error = str(one).startswith("#") and str(other).startswith("#")
    return is_error or (one or None) == (other or None)


@pytest.fixture(scope="module")
def recalculated(tmp_path_factory):
    profile = tmp_path_factory.mktemp("profile")
    (profile / "user").mkdir()
    (profile / "user" / "registrymodifications.xcu").write_text(ALWAYS_RECALCULATE)

    def recalculated(files, folder):
        command = ["soffice", f"-env:UserInstallation={profile.as_uri()}", "--headless"]
        command += ["--convert-to", "xlsx", "--outdir", folder, *files]
        subprocess.run(command, check=True, capture_output=True)
        return [cells_of(folder / f"{file.stem}.xlsx", results=True) for file in files]

    return recalculated


@pytest.mark.parametrize("path", CORPUS, ids=lambda path: path.name)
def test_nothing_is_lost_and_libreoffice_computes_what_we_stored(path, recalculated, tmp_path):
    edits, target = edits_for(path)
    written = {}
    for kind, operations in edits.items():
        try:
            jobs.edit_cells(path, "", operations, {}, tmp_path / f"{kind}{path.suffix}", Limits())
        except ToolError as refusal:
            assert "damaged" not in str(refusal)
            print("refused:", kind, refusal)
        else:
            written[kind] = tmp_path / f"{kind}{path.suffix}"
    formulas, stored, had = (
        cells_of(path, results=False),
        cells_of(path, results=True),
        features(path),
    )
    computed = {key for key, value in formulas.items() if str(value).startswith("=")}
    numbers = {key: value for key, value in formulas.items() if type(value) in (int, float)}
    # A data table loses its stale results, which openpyxl takes for constants.
    has_data_table = any(getattr(value, "t", "") == "dataTable" for value in formulas.values())
    for kind, file in written.items():
        if not kind.startswith("delete"):
            assert not had - features(file), kind
        after = {
            where_it_was(kind, key, target): v for key, v in cells_of(file, results=False).items()
        }
        lost = {k for k, v in numbers.items() if after.get(k) != v and not is_aimed_at(k, target)}
        assert has_data_table or not lost, kind
    if "there_and_back" in written and not has_data_table:
        assert cells_of(written["there_and_back"], results=False).keys() == formulas.keys()
    if not computed or path.name in UNLIKE_LIBREOFFICE:
        return
    kinds = [kind for kind in written if kind not in ("format", "there_and_back")]
    before, *others = recalculated([path, *map(written.get, kinds)], tmp_path / "recalculated")
    # Only where LibreOffice agrees with Excel to begin with can it judge us.
    judged = {key for key in computed if key in stored and same(stored[key], before.get(key))}
    for kind, theirs in zip(kinds, others, strict=True):
        ours = cells_of(written[kind], results=True)
        differing = {
            key: (value, theirs.get(key))
            for key, value in ours.items()
            if where_it_was(kind, key, target) in judged and not same(value, theirs.get(key))
        }
        assert not differing, kind
