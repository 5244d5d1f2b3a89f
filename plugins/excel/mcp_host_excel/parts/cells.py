"""The XML of one cell, and of one row."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from mcp_host_excel.areas import Area, column_letters, column_number
from mcp_host_excel.cell_values import ErrorValue, Raw
from mcp_host_excel.parts import text
from mcp_host_excel.parts.sheet_xml import attributes_of, spelled

_CELL_START = re.compile(rb'<c r="([A-Z]++)\d++"')
_FORMULA = re.compile(rb"<f\b([^>]*?)(?:/>|>([^<]*)</f>)")
_VALUE = re.compile(rb"<v\b[^>]*(?<!/)>([^<]*)")
_STYLE = re.compile(rb'[^>]*?\ss="(\d+)"')
_TYPE = re.compile(rb'[^>]*?\st="(\w+)"')
_SPANS = re.compile(rb'\sspans="[^"]*"')


class StoredFormula(NamedTuple):
    text: str
    """Empty where the cell shares another's."""
    attributes: dict[str, str]

    @property
    def kind(self) -> str:
        return self.attributes.get("t", "normal")

    def unshared(self, text: str) -> "StoredFormula":
        """With a text of its own."""
        dropped = ("t", "ref", "si") if self.kind == "shared" else ()
        return StoredFormula(text, {k: v for k, v in self.attributes.items() if k not in dropped})

    def placed(self, area: Area) -> "StoredFormula":
        """An array names the range that it fills."""
        if "ref" not in self.attributes:
            return self
        return self._replace(attributes=self.attributes | {"ref": str(area)})


class CellXml(NamedTuple):
    """All of a cell that follows its address, so that it can be put anywhere."""

    xml: bytes = b"/>"

    @property
    def style(self) -> int:
        return int(found[1]) if (found := _STYLE.match(self.xml)) else 0

    @property
    def type(self) -> str:
        return found[1].decode() if (found := _TYPE.match(self.xml)) else "n"

    @property
    def attributes(self) -> dict[str, str]:
        return attributes_of(self.xml.partition(b">")[0])

    @property
    def formula(self) -> StoredFormula | None:
        found = _FORMULA.search(self.xml)
        if not found:
            return None
        return StoredFormula(text.from_xml(found[2] or b""), attributes_of(found[1]))

    @property
    def formula_xml(self) -> bytes:
        return found[0] if (found := _FORMULA.search(self.xml)) else b""

    @property
    def value_text(self) -> bytes:
        return found[1] if (found := _VALUE.search(self.xml)) else b""

    @property
    def is_empty(self) -> bool:
        return not (self.value_text or b"<is" in self.xml or b"<f" in self.xml)

    def with_attributes(self, **changes: str | None) -> "CellXml":
        """None removes one."""
        tag, _, content = self.xml.partition(b">")
        merged = {**self.attributes, **changes}
        attributes = {name: value for name, value in merged.items() if value is not None}
        return CellXml(spelled(attributes) + (b"/>" if tag.endswith(b"/") else b">") + content)

    def with_style(self, style: int) -> "CellXml":
        return self if style == self.style else self.with_attributes(s=str(style))

    def with_formula(self, formula: StoredFormula | None) -> "CellXml":
        """Its value stays."""
        element = b""
        if formula:
            element = b"<f%b>%b</f>" % (spelled(formula.attributes), text.to_xml(formula.text))
        tag, _, content = self.xml.partition(b">")
        if tag.endswith(b"/"):
            tag, content = tag[:-1], b"</c>"
        return CellXml(b"%b>%b%b" % (tag, element, _FORMULA.sub(b"", content)))

    def with_value(self, value: Raw, *, is_result: bool = False) -> "CellXml":
        """Its formula stays."""
        kind, content = _value_xml(value, is_result)
        content = self.formula_xml + content
        tag = self.with_attributes(t=kind, vm=None).xml.partition(b">")[0].removesuffix(b"/")
        return CellXml(b"%b>%b</c>" % (tag, content) if content else tag + b"/>")

    def cleared(self) -> "CellXml":
        return CellXml().with_style(self.style)


@dataclass
class RowXml:
    attributes: bytes = b""
    """Those after its number."""
    cells: dict[int, CellXml] = field(default_factory=dict)
    extensions: bytes = b""

    @classmethod
    def parse(cls, xml: bytes) -> "RowXml":
        tag, _, content = xml.partition(b">")
        content, extensions = content.rpartition(b"</row>")[0], b""
        if content.endswith(b"</extLst>"):
            at = content.rfind(b"<extLst")
            content, extensions = content[:at], content[at:]
        pieces = _CELL_START.split(content)
        columns = map(column_number, map(bytes.decode, pieces[1::2]))
        cells = dict(zip(columns, map(CellXml, pieces[2::2]), strict=True))
        return cls(tag.split(b'"', 2)[2].removesuffix(b"/"), cells, extensions)

    def put(self, column: int, cell: CellXml) -> None:
        if column not in self.cells:
            self.forget_spans()
        self.cells[column] = cell

    def forget_spans(self) -> None:
        """They are an optional hint of which columns the row uses."""
        self.attributes = _SPANS.sub(b"", self.attributes)

    def xml(self, number: int) -> bytes:
        cells = b"".join(
            b'<c r="%b%d"%b' % (column_letters(column).encode(), number, cell.xml)
            for column, cell in sorted(self.cells.items())
        )
        return b'<row r="%d"%b>%b%b</row>' % (number, self.attributes, cells, self.extensions)


def _value_xml(value: Raw, is_result: bool) -> tuple[str | None, bytes]:
    if value is None:
        return None, b""
    if isinstance(value, bool):
        return "b", b"<v>%d</v>" % value
    if isinstance(value, ErrorValue):
        return "e", b"<v>%b</v>" % value.encode()
    if isinstance(value, str):
        content = text.to_xml(text.escaped(value))
        space = b' xml:space="preserve"' if value != " ".join(value.split()) else b""
        if is_result:
            return "str", b"<v%b>%b</v>" % (space, content)
        # Inline, so that the shared strings keep their bytes.
        return "inlineStr", b"<is><t%b>%b</t></is>" % (space, content)
    return None, b"<v>%b</v>" % repr(value).removesuffix(".0").encode()
