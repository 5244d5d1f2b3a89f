"""What a caller may say about a file, and how large a file may be."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from mcp_host.errors import ToolError, did_you_mean

DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|"}

DeclaredType = Literal["string", "integer", "decimal", "boolean", "date", "time", "duration"]
Unreadable = Literal["skip", "number"]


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
    date_formats: dict[str, str | list[str]] = field(default_factory=dict)
    header_rows: int | None = None
    rename: dict[str, str] = field(default_factory=dict)
    totals: Literal["drop", "keep"] = "drop"
    notes: Literal["drop", "keep"] = "drop"
    merged_cells: Literal["fill", "blank"] = "fill"
    hidden_rows: Literal["keep", "drop"] = "keep"
    skip_lines: list[int | str] | None = None
    fill_down: list[str] | None = None
    malformed_rows: Literal["keep", "drop"] | None = None
    duplicate_files: Literal["once", "keep"] | None = None
    unreadable_cells: Unreadable | dict[str, Unreadable] | None = None
    swap_day_month: list[str] | None = None
    two_digit_years_from: dict[str, int] = field(default_factory=dict)
    files: dict[str, dict[str, Any]] = field(default_factory=dict)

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
        if self.header_rows is not None and not 1 <= self.header_rows <= 10:
            raise ToolError(
                'header_rows must be from 1 to 10. For no header, pass header_mode="none".'
            )
        for name in self.date_formats:
            formats = self.formats_of(name)
            if not formats or not all("%" in form for form in formats):
                raise ToolError(
                    f'The date format "{self.date_formats[name]}" needs strptime codes, '
                    'as in "%d/%m/%Y".'
                )
        if not all(1000 <= year <= 9900 for year in self.two_digit_years_from.values()):
            raise ToolError('two_digit_years_from takes whole years, as in {"born": 1930}.')
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, ValueError):
            raise ToolError(
                f'No encoding "{self.encoding}". '
                "Common ones: utf-8, utf-8-sig, utf-16, windows-1252, latin-1."
            ) from None

    @classmethod
    def from_json(cls, given: Mapping[str, Any], argument: str = "options") -> "Options":
        """From values that no schema has checked. `argument` is where the caller gave them."""
        if not given:
            return cls()
        from pydantic import TypeAdapter, ValidationError

        known = [option.name for option in fields(cls)]
        for name in given.keys() - known:
            near = did_you_mean(name, known)
            raise ToolError(f'{argument} has no "{name}".{near} Known: {", ".join(known)}.')
        try:
            return TypeAdapter(cls).validate_python(given)
        except ValidationError as error:
            problem = error.errors()[0]
            raise ToolError(f"{argument}.{problem['loc'][0]}: {problem['msg']}.") from None

    def updated(self, changes: Mapping[str, Any]) -> "Options":
        """With these options too. Those that go by column or by file keep their other entries."""
        whole = merged(vars(self), changes)
        return replace(self, **{name: whole[name] for name in changes})

    @property
    def chooses_table(self) -> bool:
        """Whether it is left to us to find the table among others."""
        return self.skip_rows is None and self.notes == "drop"

    def formats_of(self, column: str) -> list[str]:
        """The formats that `date_formats` gives this column, which may be one or a list."""
        formats = self.date_formats.get(column, [])
        return [formats] if isinstance(formats, str) else formats


def merged(old: Any, new: Any) -> Any:
    """`new` over `old`, key by key at every depth."""
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return new
    return {**old, **{key: merged(old.get(key), value) for key, value in new.items()}}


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
    max_unpacked_bytes: int = 2 << 30
    max_file_size: int = 1 << 60

    def check_unpacked(self, name: str, size: int) -> None:
        """Refuse a workbook or an archive that unpacks to this many bytes, if that is too many."""
        if size > self.max_unpacked_bytes:
            raise ToolError(
                f"{name} unpacks to more than {self.max_unpacked_bytes:,} bytes. Save the part "
                "that you need as CSV, or raise the setting host.max_unpacked_bytes."
            )

    def check_size(self, name: str, size: int) -> None:
        if size > self.max_file_size:
            raise self.refusal(f"{name} has {size:,} bytes", "max_file_size")

    def refusal(self, problem: str, name: str) -> ToolError:
        way_out = f"Raise the setting {self.section}.{name}." if self.section else "Split the file."
        return ToolError(f"{problem}; the limit is {getattr(self, name):,}. {way_out}")
