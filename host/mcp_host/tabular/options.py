"""What a caller may say about a file, and how large a file may be."""

import codecs
from dataclasses import dataclass, field
from typing import Literal

from mcp_host.errors import ToolError

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|"}

DeclaredType = Literal["string", "integer", "decimal", "boolean", "date"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """Overrides for what is otherwise inferred."""

    encoding: str | None = None
    delimiter: str | None = None
    quotechar: str = '"'
    escapechar: str | None = None
    doublequote: bool = True
    header_mode: Literal["first_row", "none"] = "first_row"
    column_names: list[str] | None = None
    skip_rows: int | None = None
    skip_footer_rows: int = 0
    skip_blank_rows: bool = True
    trim_spaces: bool | None = None
    null_values: list[str] = field(default_factory=list)
    keep_empty_strings: bool = True
    decimal_separator: Literal[".", ","] | None = None
    column_types: dict[str, DeclaredType] = field(default_factory=dict)
    date_formats: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.delimiter:
            delimiter = (DELIMITERS | {"\\t": "\t"}).get(self.delimiter.lower(), self.delimiter)
            object.__setattr__(self, "delimiter", delimiter)
        marks = [mark for mark in (self.delimiter, self.quotechar, self.escapechar) if mark]
        if any(len(mark) > 1 or mark in "\r\n" for mark in marks) or self.delimiter in marks[1:]:
            raise ToolError(
                "delimiter, quotechar and escapechar must each be one character, and the delimiter "
                f"must differ from the others. It may also be named: {', '.join(DELIMITERS)}."
            )
        if min(self.skip_rows or 0, self.skip_footer_rows) < 0:
            raise ToolError("skip_rows and skip_footer_rows cannot be negative.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, ValueError):
            raise ToolError(
                f'No encoding "{self.encoding}". '
                "Common ones: utf-8, utf-8-sig, utf-16, windows-1252, latin-1."
            ) from None


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What the server's settings allow in a file."""

    max_rows: int = 10**12
    max_columns: int = 10_000
    max_field_length: int = 16 << 20
    section: str = ""
    """The plugin whose settings of these names raise the limits, if one has them."""
    legacy_encodings: tuple[str, ...] = ("cp1252",)
    """What text may be in if it is not Unicode. Pass `host.legacy_encodings`."""

    def refusal(self, problem: str, name: str) -> ToolError:
        way_out = f"Raise the setting {self.section}.{name}." if self.section else "Split the file."
        return ToolError(f"{problem}; the limit is {getattr(self, name):,}. {way_out}")
