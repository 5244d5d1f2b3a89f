"""Changing how cells look."""

import re
from copy import deepcopy
from functools import cache, partial
from itertools import pairwise

from mcp_host import ToolError
from mcp_host_excel.areas import MOST_COLUMNS, MOST_ROWS, Area
from mcp_host_excel.editing import guards
from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.editing.new_formulas import as_stored
from mcp_host_excel.editing.requests import Font, Operation
from mcp_host_excel.number_formats import check_number_format
from mcp_host_excel.package import xml
from mcp_host_excel.package.xml import Element
from mcp_host_excel.parts.sheet import ORDER, Sheet
from mcp_host_excel.parts.sheet_xml import attributes_of, spelled
from mcp_host_excel.parts.styles import FONT_SWITCHES, Styles

MOST_CELLS = 2_000_000
LOOKS = ("number_format", "font", "fill", "alignment", "wrap", "border")
_FONT_ORDER = (
    "b", "i", "strike", "condense", "extend", "outline", "shadow", "u", "vertAlign", "sz", "color",
    "name", "family", "charset", "scheme",
)  # fmt: skip
_STYLE_ORDER = ("alignment", "protection", "extLst")
_USUAL_WIDTH = "9.140625"
_WIDEST = 255


def format_cells(edit: Edit, name: str, area: Area, wanted: Operation) -> None:
    document = edit.document
    sheet = document.sheet(name)
    if wanted.width is not None:
        guards.check_allowed(document, name, "formatColumns")
        if not 0 <= wanted.width <= _WIDEST:
            raise ToolError(f"width counts characters, from 0 to {_WIDEST}.")
        for column in _own_columns(sheet, area):
            column.attrib.update({"width": f"{wanted.width:g}", "customWidth": "1"})
    if all(getattr(wanted, look) is None for look in LOOKS):
        if wanted.width is None or wanted.when:
            raise ToolError(
                "format needs number_format, font, fill, alignment, wrap, border or width."
            )
        return
    guards.check_allowed(document, name, "formatCells")
    check_number_format(wanted.number_format or "")
    if wanted.when:
        _add_rule(edit, name, area, wanted)
    else:
        _restyle(edit, name, area, wanted)


def _restyle(edit: Edit, name: str, area: Area, wanted: Operation) -> None:
    sheet, styles = edit.document.sheet(name), edit.document.styles
    restyled = cache(lambda style: styles.changed(style, partial(_change_style, styles, wanted)))
    are_columns, are_rows = len(area.rows) == MOST_ROWS, len(area.columns) == MOST_COLUMNS
    if not (are_columns or are_rows) and area.size > MOST_CELLS:
        raise ToolError(f"{area} has over {MOST_CELLS:,} cells. Name whole columns, as in B:D.")
    cells = sheet.cells(area) if are_columns or are_rows else sheet.cells_at(area.cells())
    sheet.put({place: cell.with_style(restyled(cell.style)) for place, cell in cells})
    if are_columns:
        for column in _own_columns(sheet, area):
            column.set("style", str(restyled(int(column.get("style", 0)))))
    elif are_rows:
        rows = {number: sheet.row(number) for number in area.rows}
        for row in rows.values():
            known = attributes_of(row.attributes)
            row.attributes = spelled(
                known | {"s": str(restyled(int(known.get("s", 0)))), "customFormat": "1"}
            )
        sheet.put_rows({number: row.xml(number) for number, row in rows.items()})


def _change_style(styles: Styles, wanted: Operation, style: Element) -> None:
    aspects = []
    if wanted.font:
        present = styles.aspect(style, "font")
        aspects.append(
            _font(styles.new("font") if present is None else deepcopy(present), wanted.font)
        )
    if wanted.fill:
        aspects.append(_fill(styles.new("fill"), wanted.fill, "fgColor"))
    if wanted.border:
        aspects.append(_border(styles.new("border"), wanted.border))
    for aspect in aspects:
        tag = xml.local_name(aspect)
        style.attrib.update({f"{tag}Id": str(styles.add(aspect)), f"apply{tag.title()}": "1"})
    if wanted.number_format:
        number = styles.format_number(wanted.number_format)
        style.attrib.update({"numFmtId": str(number), "applyNumberFormat": "1"})
    if wanted.alignment or wanted.wrap is not None:
        alignment = xml.ensure(style, "alignment", _STYLE_ORDER)
        style.set("applyAlignment", "1")
        if wanted.alignment:
            alignment.set("horizontal", wanted.alignment)
        if wanted.wrap is not None:
            alignment.set("wrapText", str(int(wanted.wrap)))


def _add_rule(edit: Edit, name: str, area: Area, wanted: Operation) -> None:
    styles, root = edit.document.styles, edit.document.sheet(name).root
    font = wanted.font or Font()
    if wanted.alignment or wanted.wrap is not None or font.size or font.name:
        raise ToolError("A conditional format cannot change alignment, or a font's size or name.")
    formula, _ = as_stored(edit, name, area.first, wanted.when or "")
    look = styles.new("dxf")
    if wanted.font:
        _font(xml.append(look, "font"), wanted.font)
    if code := wanted.number_format:
        xml.append(look, "numFmt", numFmtId=str(styles.format_number(code)), formatCode=code)
    if wanted.fill:
        _fill(xml.append(look, "fill"), wanted.fill, "bgColor")
    if wanted.border:
        _border(xml.append(look, "border"), wanted.border)
    priority = 1 + max((int(rule.get("priority", 0)) for rule in root.iter("{*}cfRule")), default=0)
    rules = xml.insert(root, "conditionalFormatting", ORDER)
    rules.set("sqref", str(area))
    rule = xml.append(
        rules, "cfRule", type="expression", dxfId=str(styles.add(look)), priority=str(priority)
    )
    xml.append(rule, "formula").text = formula


def _font(font: Element, wanted: Font) -> Element:
    switches = {tag: getattr(wanted, name) for tag, name in FONT_SWITCHES.items()}
    changes: dict[str, dict[str, str] | None] = {
        tag: {} if is_on else None for tag, is_on in switches.items() if is_on is not None
    }
    if wanted.size is not None:
        if not 1 <= wanted.size <= 409:
            raise ToolError("A font's size is from 1 to 409.")
        changes["sz"] = {"val": f"{wanted.size:g}"}
    if wanted.color:
        changes["color"] = {"rgb": _color(wanted.color)}
    if wanted.name:
        changes |= {"name": {"val": wanted.name[:31]}, "scheme": None}
    for tag, attributes in changes.items():
        for old in font.findall(f"{{*}}{tag}"):
            font.remove(old)
        if attributes is not None:
            xml.insert(font, tag, _FONT_ORDER).attrib.update(attributes)
    return font


def _fill(fill: Element, color: str, tag: str) -> Element:
    """A cell's colour is its pattern's foreground, and a rule's is the background."""
    pattern = xml.append(fill, "patternFill", patternType="none" if color == "none" else "solid")
    if color != "none":
        xml.append(pattern, tag, rgb=_color(color))
    return fill


def _border(border: Element, line: str) -> Element:
    for side in ("left", "right", "top", "bottom"):
        edge = xml.append(border, side)
        if line != "none":
            edge.set("style", line)
            xml.append(edge, "color", auto="1")
    return border


def _color(text: str) -> str:
    if not re.fullmatch("#?[0-9A-Fa-f]{6}", text):
        raise ToolError(f'"{text}" is no colour. Write one as in "#FFC7CE".')
    return "FF" + text.removeprefix("#").upper()


def _own_columns(sheet: Sheet, area: Area) -> list[Element]:
    """Elements that cover these columns and no others."""
    known = list(sheet.columns())
    edges = {edge for span, _ in known for edge in (span.start, span.stop)}
    cuts = sorted(edges | {area.left, area.right + 1})
    parent, own = xml.ensure(sheet.root, "cols", ORDER), []
    usual = sheet.root.find("{*}sheetFormatPr")
    width = _USUAL_WIDTH if usual is None else usual.get("defaultColWidth", _USUAL_WIDTH)
    del parent[:]
    for start, stop in pairwise(cuts):
        old = next((dict(column.items()) for span, column in known if start in span), None)
        if old or start in area.columns:
            attributes = (old or {"width": width}) | {"min": str(start), "max": str(stop - 1)}
            column = xml.append(parent, "col", **attributes)
            if start in area.columns:
                own.append(column)
    return own
