"""The tables of a Word file, with its tracked changes accepted.

python-docx is not used, since it leaves out the text of tracked insertions and content controls.
"""

import zipfile
import zlib
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from mcp_host import ToolError
from mcp_host.tabular import Limits
from mcp_host_documents.tables import Row, Span, Table, raised, tidied

# A Fallback repeats the content beside it, for older programs.
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rPr"}
_MARKS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def tables_in(path: Path, limits: Limits) -> list[Table]:
    try:
        with zipfile.ZipFile(path) as package:
            links = _part(package, "_rels/.rels", path.name, limits)
            [main] = [link for link in links if link.get("Type", "").endswith("/officeDocument")]
            body = _part(package, main.get("Target", "").lstrip("/"), path.name, limits)
            return [_table(table) for table in _tables(body)]
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, etree.XMLSyntaxError):
        raise ToolError(
            f"{path.name} is damaged, has a password, or is an old .doc file. Open it in Word, and "
            "save it as .docx with no password."
        ) from None


def _part(package: zipfile.ZipFile, name: str, file: str, limits: Limits) -> Element:
    limits.check_unpacked(file, package.getinfo(name).file_size)
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    with package.open(name) as stream:
        return etree.parse(stream, parser).getroot()


def _tables(parent: Element) -> Iterator[Element]:
    for table in _nearest(parent, "tbl"):
        yield table
        yield from _tables(table)


def _table(table: Element) -> Table:
    rows: list[Row] = []
    above: dict[int, Span] = {}
    for row in _nearest(table, "tr"):
        if _setting(row, "del") is None:
            cells, above = _cells(row, above)
            rows.append(Row(cells, is_header=_is_on(row, "tblHeader")))
    return Table(rows, _setting(table, "tblCaption") or "")


def _cells(row: Element, above: dict[int, Span]) -> tuple[list[Span], dict[int, Span]]:
    """Those that start in this row; and by their column, all that reach into it."""
    cells: list[Span] = []
    reaching = {}
    column = max(0, int(_setting(row, "gridBefore") or 0))
    for cell in _nearest(row, "tc"):
        across = max(1, int(_setting(cell, "gridSpan") or 1))
        if _continues(cell, "vMerge") and column in above:
            reaching[column] = above[column]
            above[column].rows += 1
        elif _continues(cell, "hMerge") and cells:
            cells[-1].columns += across
        else:
            cells.append(Span(_text(cell), column, across))
            reaching[column] = cells[-1]
        column += across
    return cells, reaching


def _text(cell: Element) -> str:
    lines = []
    for paragraph in _nearest(cell, "p"):
        # Run together, a 50 that is struck out and the 40 after it would be 5040.
        for _, runs in groupby(_nearest(paragraph, "r"), _is_struck_out):
            lines.append("".join(map(_run_text, runs)))
    return tidied("\n".join(lines))


def _is_struck_out(run: Element) -> bool:
    return _is_on(run, "strike") or _is_on(run, "dstrike")


def _run_text(run: Element) -> str:
    if _is_on(run, "vanish"):
        return ""
    text = "".join(map(_letters, run))
    return raised(text) if _setting(run, "vertAlign") == "superscript" else text


def _letters(part: Element) -> str:
    if _name(part) == "sym":  # from Insert Symbol, such as a tick or a minus
        letter = chr(int(_attribute(part, "char"), 16))
        is_minus = _attribute(part, "font") == "Symbol" and letter in "-\uf02d"
        return "-" if is_minus else letter
    if _name(part) == "t":
        return part.text or ""
    return _MARKS.get(_name(part), "")


def _nearest(parent: Element, name: str) -> Iterator[Element]:
    """The elements of this name, also inside such wrappers as content controls."""
    for child in parent.iterchildren(etree.Element):
        if _name(child) == name:
            yield child
        elif _name(child) not in _UNSEEN:
            yield from _nearest(child, name)


def _name(element: Element) -> str:
    """Without its namespace, which differs in Strict Open XML."""
    return str(element.tag).rpartition("}")[2]


def _setting(element: Element, name: str) -> str | None:
    """A property of a table, a row, a cell or a run: None if absent, and "" if it has no value."""
    found = element.find(f"{{*}}{_name(element)}Pr/{{*}}{name}")
    return None if found is None else _attribute(found, "val")


def _attribute(element: Element, name: str) -> str:
    return element.get(str(element.tag).removesuffix(_name(element)) + name, "")


def _is_on(element: Element, name: str) -> bool:
    return _setting(element, name) in ("", "1", "true", "on")


def _continues(cell: Element, name: str) -> bool:
    return _setting(cell, name) in ("", "continue")
