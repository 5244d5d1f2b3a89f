"""An xlsx or xlsm workbook. Parts are found by their relationships, whatever they are called."""

import re
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mcp_host.tabular import Cell, Value
from mcp_host_excel.cell_values import ErrorValue, Raw, serial_number, typed_number
from mcp_host_excel.package import xml
from mcp_host_excel.package.archive import Package
from mcp_host_excel.package.xml import Element
from mcp_host_excel.parts import text
from mcp_host_excel.parts.cells import CellXml
from mcp_host_excel.parts.sheet import Sheet
from mcp_host_excel.parts.styles import Styles
from mcp_host_excel.parts.tables import Table

USUAL_MEMBER = "xl/workbook.xml"
SHARED_PARTS = ("styles", "sharedStrings")
"""Those that the cells of every sheet point into."""
ORDER = (
    "fileVersion", "fileSharing", "workbookPr", "workbookProtection", "bookViews", "sheets",
    "functionGroups", "externalReferences", "definedNames", "calcPr", "oleSize",
    "customWorkbookViews", "pivotCaches", "smartTagPr", "smartTagTypes", "webPublishing",
    "fileRecoveryPr", "webPublishObjects", "extLst",
)  # fmt: skip
"""The order that the schema gives a workbook's elements."""

_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")


class Tab(NamedTuple):
    """A sheet of any kind, as the workbook lists it."""

    name: str
    kind: str
    member: str
    element: Element

    @property
    def is_hidden(self) -> bool:
        return self.element.get("state", "visible") != "visible"


class DefinedName(NamedTuple):
    name: str
    sheet: str
    """The one that it belongs to, or "" for the workbook."""
    element: Element

    @property
    def formula(self) -> str:
        return self.element.text or ""

    @property
    def is_excels_own(self) -> bool:
        return self.name.startswith("_xl") or xml.is_set(self.element, "hidden")


def main_member(package: Package) -> str:
    return next(iter(package.related("", "officeDocument")), USUAL_MEMBER)


class Document:
    def __init__(self, package: Package, original: "Document | None" = None) -> None:
        self.package = package
        self.member = main_member(package)
        self.root = package.xml(self.member)
        self.is_1904 = xml.is_set(self.root.find("{*}workbookPr"), "date1904")
        settings = self.root.find("{*}calcPr")
        # Programs that cannot compute store 0 and ask Excel to. We ask too, but say it is partial.
        self.has_placeholders = xml.is_set(settings, "fullCalcOnLoad") and xml.is_set(
            settings, "calcCompleted", default=True
        )
        self._original = original
        self._sheets: dict[str, Sheet] = {}
        self.tabs: list[Tab] = []
        self.worksheets: dict[str, Tab] = {}
        self.list_tabs()

    def copy(self) -> "Document":
        """A twin of an unchanged workbook, to be changed. Each sheet is read once for both."""
        return Document(Package(self.package.archive), self)

    def list_tabs(self) -> None:
        """Call it again after a change to the list of sheets."""
        links = self.package.relationships(self.member)
        self.tabs = []
        for element in self.root.iterfind("{*}sheets/{*}sheet"):
            kind, member, _ = links.get(xml.relationship_id(element), ("", "", False))
            self.tabs.append(Tab(text.unescaped(element.get("name", "")), kind, member, element))
        self.worksheets = {tab.name: tab for tab in self.tabs if tab.kind == "worksheet"}

    def sheet(self, name: str) -> Sheet:
        return self._sheet_in(self.worksheets[name].member)

    def part(self, kind: str) -> str:
        """The member of the workbook's styles, say, or "" if it has none."""
        return next(iter(self.package.related(self.member, kind)), "")

    def related(self, sheet: str, *kinds: str) -> list[str]:
        member = next(tab.member for tab in self.tabs if tab.name == sheet)
        return self.package.related(member, *kinds) if member else []

    def charts(self, sheet: str) -> list[str]:
        drawings = self.related(sheet, "drawing")
        return [
            chart for one in drawings for chart in self.package.related(one, "chart", "chartEx")
        ]

    def tables(self, sheet: str | None = None) -> list[Table]:
        return [
            Table(name, member, self.package.xml(member))
            for name in (self.worksheets if sheet is None else [sheet])
            for member in self.related(name, "table")
        ]

    def names(self) -> list[DefinedName]:
        sheets = {str(at): tab.name for at, tab in enumerate(self.tabs)}
        return [
            DefinedName(
                element.get("name", ""), sheets.get(element.get("localSheetId", ""), ""), element
            )
            for element in self.root.iterfind("{*}definedNames/{*}definedName")
        ]

    @cached_property
    def styles(self) -> Styles:
        return Styles(self.package, self.member)

    @cached_property
    def strings(self) -> list[bytes]:
        """The XML of each shared string."""
        if self._original:
            return self._original.strings
        return _SHARED_STRING.split(self.package.read(self.part("sharedStrings")))[1:]

    def raw(self, cell: CellXml | None) -> Raw:
        """What a cell stores. A date is a number."""
        if cell is None:
            return None
        kind, content = cell.type, cell.value_text
        if kind == "inlineStr":
            return text.plain_text(cell.xml)
        if kind == "str":
            return text.unescaped(text.from_xml(content))
        if not content.strip():
            return None
        if kind == "s":
            return text.plain_text(self.strings[int(content)])
        if kind == "e":
            return ErrorValue(content.decode())
        if kind == "b":
            return content.strip() in (b"1", b"true")
        if kind == "d":
            moment = datetime.fromisoformat(content.decode()).replace(tzinfo=None)
            return serial_number(moment, is_1904=self.is_1904)
        try:
            return float(content)
        except ValueError:  # some programs store a formula's text without saying so
            return text.from_xml(content)

    def typed(self, value: Raw, style: int) -> Value:
        """A number is a date, a time or a duration if its style shows it as one."""
        if type(value) is not float:
            return value
        return typed_number(value, self.styles.number_format(style), is_1904=self.is_1904)

    def value(self, sheet: str, place: Cell) -> Value:
        cell = self.sheet(sheet).cell(place)
        return self.typed(self.raw(cell), cell.style) if cell else None

    def save(self, target: Path) -> None:
        sheets = self._sheets.items()
        self.package.save(target, {member: s.chunks() for member, s in sheets if s.has_changed})

    def _sheet_in(self, member: str) -> Sheet:
        if member not in self._sheets:
            if self._original and self._original.package.has(member):
                self._sheets[member] = self._original._sheet_in(member).copy()
            else:
                with self.package.open(member) as stream:
                    self._sheets[member] = Sheet(stream, has_placeholders=self.has_placeholders)
        return self._sheets[member]
