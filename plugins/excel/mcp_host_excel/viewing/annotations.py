"""What an xlsx sheet attaches to its cells: formats, notes and links."""

import colorsys
from functools import cache
from typing import Any

from mcp_host.tabular import Cell
from mcp_host_excel.areas import Area
from mcp_host_excel.number_formats import GENERAL
from mcp_host_excel.package import xml
from mcp_host_excel.package.xml import Element
from mcp_host_excel.parts.document import Document
from mcp_host_excel.parts.styles import FONT_SWITCHES
from mcp_host_excel.parts.text import unescaped

# The first two pairs are swapped against their order in the theme.
_THEME_COLORS = (
    "lt1", "dk1", "lt2", "dk2", "accent1", "accent2", "accent3", "accent4", "accent5", "accent6",
    "hlink", "folHlink",
)  # fmt: skip
_PALETTE = (
    "000000FFFFFFFF000000FF000000FFFFFF00FF00FF00FFFF000000FFFFFFFF000000FF00"
    "0000FFFFFF00FF00FF00FFFF800000008000000080808000800080008080C0C0C0808080"
    "9999FF993366FFFFCCCCFFFF660066FF80800066CCCCCCFF000080FF00FFFFFF0000FFFF"
    "8000808000000080800000FF00CCFFCCFFFFCCFFCCFFFF9999CCFFFF99CCCC99FFFFCC99"
    "3366FF33CCCC99CC00FFCC00FF9900FF6600666699969696003366339966003300333300"
    "993300993366333399333333"
)
"""The default indexed colours of ECMA-376, six digits each."""


def notes_of(document: Document, sheet: str) -> dict[Cell, str]:
    """A thread of comments takes the place of the note that stands in for it."""
    notes: dict[str, str] = {}
    for member in document.related(sheet, "comments"):
        for note in document.package.xml(member).iter("{*}comment"):
            runs = [*note.iterfind("{*}text/{*}t"), *note.iterfind("{*}text/{*}r/{*}t")]
            notes[note.get("ref", "")] = "".join(run.text or "" for run in runs)
    threads: dict[str, list[str]] = {}
    for member in document.related(sheet, "threadedComment"):
        for comment in document.package.xml(member).iter("{*}threadedComment"):
            threads.setdefault(comment.get("ref", ""), []).append(comment.findtext("{*}text", ""))
    notes |= {cell: "\n".join(texts) for cell, texts in threads.items()}
    return {
        area.first: unescaped(text) for cell, text in notes.items() if (area := Area.parse(cell))
    }


def links_of(document: Document, sheet: str) -> dict[Cell, str]:
    targets = document.package.relationships(document.worksheets[sheet].member)
    links = {}
    for link in document.sheet(sheet).root.iterfind("{*}hyperlinks/{*}hyperlink"):
        target, location = targets.get(xml.relationship_id(link)), link.get("location")
        if area := Area.parse(link.get("ref", "")):
            links[area.first] = (target.member if target else "") + (
                f"#{location}" if location else ""
            )
    return links


class Looks:
    """Describes styles in the words that edit_workbook takes."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.of = cache(self._describe)

    def _describe(self, number: int) -> dict[str, Any]:
        styles = self._document.styles
        style = styles.element(number)
        font, fill, border = (styles.aspect(style, tag) for tag in ("font", "fill", "border"))
        look: dict[str, Any] = {"font": {} if font is None else self._font(font)}
        if styles.number_format(number) != GENERAL:
            look["number_format"] = styles.number_format(number)
        pattern = None if fill is None else fill.find("{*}patternFill")
        if pattern is not None and pattern.get("patternType", "none") != "none":
            look["fill"] = self._color(pattern.find("{*}fgColor"))
        if border is not None:
            look["border"] = next((side.get("style") for side in border if side.get("style")), "")
        for alignment in style.iterfind("{*}alignment"):
            look |= {
                "alignment": alignment.get("horizontal", "").removeprefix("general"),
                "wrap": xml.is_set(alignment, "wrapText"),
            }
        return {key: value for key, value in look.items() if value}

    def _font(self, font: Element) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for tag, name in FONT_SWITCHES.items():
            if any(
                on.get("val") not in ("0", "false", "none") for on in font.iterfind(f"{{*}}{tag}")
            ):
                found[name] = True
        if (color := self._color(font.find("{*}color"))) not in ("", "#000000"):
            found["color"] = color
        return found

    def _color(self, color: Element | None) -> str:
        digits = "" if color is None else self._untinted(color)
        if color is None or len(digits) != 6:
            return ""
        tint = float(color.get("tint", 0))
        hue, light, saturation = colorsys.rgb_to_hls(
            *(part / 255 for part in bytes.fromhex(digits))
        )
        light += tint * (1 - light if tint > 0 else light)
        parts = colorsys.hls_to_rgb(hue, light, saturation)
        return "#" + bytes(round(part * 255) for part in parts).hex().upper()

    def _untinted(self, color: Element) -> str:
        document = self._document
        if "indexed" in color.attrib:
            index = int(color.attrib["indexed"])
            own = list(document.package.xml(document.part("styles")).iter("{*}rgbColor"))
            return own[index].get("rgb", "")[-6:] if index < len(own) else _PALETTE[6 * index :][:6]
        if (index := int(color.get("theme", len(_THEME_COLORS)))) < len(_THEME_COLORS):
            theme = document.package.xml(document.part("theme"))
            for entry in theme.iterfind(f".//{{*}}clrScheme/{{*}}{_THEME_COLORS[index]}/*"):
                return entry.get("lastClr") or entry.get("val", "")
        return color.get("rgb", "")[-6:]
