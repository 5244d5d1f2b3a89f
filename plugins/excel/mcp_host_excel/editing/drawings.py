"""Moving what floats over a sheet: charts, pictures, controls and notes."""

import re
from collections.abc import Callable

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area, address
from mcp_host_excel.formulas.shifts import Shift
from mcp_host_excel.package import xml
from mcp_host_excel.package.xml import Element
from mcp_host_excel.parts.document import Document

# VML is often not well-formed, so it is never parsed. Like the anchors, it counts from 0.
_SHAPE = re.compile(rb"<(\w+):shape\b[^>]*(?<!/)>.*?</\1:shape>", re.DOTALL)
_NOTE_ROW = re.compile(rb"(?<=:Row>)\d+")
_NOTE_COLUMN = re.compile(rb"(?<=:Column>)\d+")
_VML_ANCHOR = re.compile(rb"(?<=:Anchor>)\s*+\d[\d\s,]*")


def move_drawings(document: Document, sheet: str, shift: Shift) -> None:
    package = document.package
    roots = [document.sheet(sheet).root, *map(package.xml, document.related(sheet, "drawing"))]
    for root in roots:
        for anchor in root.iter("{*}twoCellAnchor", "{*}oneCellAnchor", "{*}anchor"):
            if anchor.get("editAs") != "absolute":
                _move_anchor(anchor, shift)

    def moved_control(shape: re.Match[bytes]) -> bytes:
        if _NOTE_ROW.search(shape[0]):
            return shape[0]
        return _with_anchor(shape[0], lambda area: _moved_box(area, shift, resizes=False))

    for member in document.related(sheet, "vmlDrawing"):
        package.write(member, _SHAPE.sub(moved_control, package.read(member)))


def move_notes(document: Document, sheet: str, destination: Callable[[Cell], Cell | None]) -> None:
    """A note whose cell has no destination is removed."""
    package = document.package
    for member in document.related(sheet, "comments", "threadedComment"):
        for note in list(package.xml(member).iter("{*}comment", "{*}threadedComment")):
            old = Area.parse(note.get("ref", ""))
            if old and (new := destination(old.first)) is None:
                xml.remove(note)
            elif old and new and new != old.first:
                note.set("ref", address(new))

    def moved_note(shape: re.Match[bytes]) -> bytes:
        row, column = _NOTE_ROW.search(shape[0]), _NOTE_COLUMN.search(shape[0])
        if not (row and column):
            return shape[0]
        old = Cell(int(row[0]) + 1, int(column[0]) + 1)
        if (new := destination(old)) is None:
            return b""
        content = _NOTE_ROW.sub(b"%d" % (new.row - 1), shape[0])
        content = _NOTE_COLUMN.sub(b"%d" % (new.column - 1), content)
        return _with_anchor(
            content, lambda box: box.offset(new.row - old.row, new.column - old.column)
        )

    for member in document.related(sheet, "vmlDrawing"):
        package.write(member, _SHAPE.sub(moved_note, package.read(member)))


def _move_anchor(anchor: Element, shift: Shift) -> None:
    corners = [*anchor.iterfind("{*}from"), *anchor.iterfind("{*}to")]
    cells = [
        Cell(int(c.findtext("{*}row", 0)) + 1, int(c.findtext("{*}col", 0)) + 1) for c in corners
    ]
    if not cells:
        return
    resizes = anchor.get("editAs", "twoCell") == "twoCell" and xml.local_name(anchor) != "anchor"
    box = _moved_box(Area(*cells[0], *cells[-1]), shift, resizes=resizes)
    for corner, cell in zip(corners, (box.first, box.last), strict=False):
        for tag, number in zip(("row", "col"), cell, strict=True):
            for element in corner.iterfind(f"{{*}}{tag}"):
                element.text = str(number - 1)


def _moved_box(box: Area, shift: Shift, *, resizes: bool) -> Area:
    """One whose cells are all deleted keeps its size, since nobody asked to lose it."""
    if not shift.is_in_line(box):
        return box
    if resizes and (moved := shift.moved(box)):
        return moved
    first = box.top if shift.of_rows else box.left
    distance = (shift.span(first, first + shift.count) or [first])[0] - first
    return box.offset(distance, 0) if shift.of_rows else box.offset(0, distance)


def _with_anchor(shape: bytes, move: Callable[[Area], Area]) -> bytes:
    found = _VML_ANCHOR.search(shape)
    numbers = [int(number) for number in found[0].split(b",")] if found else []
    if len(numbers) != 8:
        return shape
    left, top, right, bottom = (number + 1 for number in numbers[::2])
    old = Area(top, left, bottom, right)
    if (new := move(old)) == old:
        return shape
    numbers[::2] = [max(0, edge - 1) for edge in (new.left, new.top, new.right, new.bottom)]
    return _VML_ANCHOR.sub(", ".join(map(str, numbers)).encode(), shape)
