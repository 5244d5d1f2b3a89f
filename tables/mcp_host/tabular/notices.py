"""Facts about how a table was read, as data that each tool words for its own arguments."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from mcp_host.errors import ToolError

# What was left out of an answer comes first, then how values and the file were read.
FACTS = (
    "empty", "unapplied_rule", "malformed", "total_differs", "unmatched", "repeated_key",
    "names_differ_in_case", "partial_columns", "merged_numbers", "unreadable_cells", "error_cells",
    "hidden_rows", "stale_totals", "more_tables", "duplicate_files", "totals_included", "totals",
    "skipped_rows", "units", "filled_down", "swapped_dates", "shown_scaled", "signs", "rounded",
    "number_notation", "date_notation", "similar_groups", "missing_word", "padded", "missing",
    "unit", "time_zone", "other_sheets", "matches", "part", "title", "extra_column", "names",
    "notation", "encoding", "dialect", "blank_rows", "formulas", "written_as_text",
    "format_limits", "options",
)  # fmt: skip
_MOST_ALIKE = 3
_MARGINS = ("title", "units", "skipped_rows")
_KEEPING_MARGINS = ("skip_rows", "notes", "header_rows")


@dataclass(frozen=True)
class Notice:
    """A fact. `str` gives its sentence, and so does a tool's result that holds it.

    In `advice`, `{options}` stands for the argument that takes reading options, and `{value}` for
    `value` as JSON. Users' text belongs in `fact` and `value`, which are never expanded.
    """

    code: str
    fact: str
    advice: str = ""
    _: KW_ONLY
    value: Any = field(default=None, hash=False)
    table: str = ""
    column: str = ""
    lines: Sequence[int] = ()
    only_with: tuple[str, ...] = ()
    """If there are any, it bears only on calls that use one of these columns."""
    options_argument: str = "options"

    def __post_init__(self) -> None:
        object.__setattr__(self, "lines", tuple(self.lines))

    def __str__(self) -> str:
        text = self.fact
        if self.table and not text.startswith(f"{self.table} is "):
            text = f"{self.table}: {text}"
        if not self.advice:
            return text if text.endswith(("?", ".")) else f"{text}."
        joint = "; " if self.advice.startswith("{options}") else ". "
        advice = self.advice.format(options=self.options_argument, value=as_json(self.value))
        return text + joint + advice

    @property
    def __pydantic_serializer__(self) -> object:
        from pydantic_core import SchemaSerializer, core_schema

        as_text = core_schema.to_string_ser_schema()
        return SchemaSerializer(core_schema.any_schema(serialization=as_text))

    @property
    def option(self) -> str:
        """The reading option that changes it, if there is one."""
        named = re.search(r"\{options\}\.(\w+)", self.advice)
        return named[1] if named else ""

    def about(self, table: str, column: str = "") -> "Notice":
        """The same notice, naming its table unless it names one already."""
        return replace(self, table=self.table or table, column=column or self.column)


@dataclass(frozen=True)
class Wording:
    """How one tool names one of its inputs, and the argument with that input's options."""

    table: str = ""
    options: str = "options"

    def word(self, notice: Notice | str) -> Notice:
        """The notice as this tool says it."""
        if isinstance(notice, str):
            notice = Notice("", notice.removesuffix("."))
        table = ": ".join(filter(None, [self.table, notice.table]))
        return replace(notice, table=table, options_argument=self.options)

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Word the errors of this block in the same way."""
        try:
            yield
        except ToolError as error:
            if self == Wording():
                raise
            raise ToolError(str(self.word(error.args[0]))) from None


def warnings(notices: Iterable[Notice | str]) -> list[str]:
    """The texts for a result's `warnings`: each once, and the most serious first."""
    return list(dict.fromkeys(map(str, sorted(notices, key=seriousness))))


def seriousness(notice: Notice | str) -> int:
    """Lowest for the most serious. A tool's own plain text is about its answer."""
    if isinstance(notice, str) or not notice.code:
        return FACTS.index("unreadable_cells")
    if notice.code == "doubt":
        return -1
    return FACTS.index(notice.code) if notice.code in FACTS else len(FACTS)


def condensed(notices: Iterable[Notice]) -> list[Notice]:
    """For many files: the first few notices of each kind, and a count of the rest."""
    alike: dict[tuple[str, str], list[Notice]] = {}
    for notice in notices:
        alike.setdefault((notice.code, notice.column), []).append(notice)
    kept = []
    for (code, column), group in alike.items():
        kept += group[:_MOST_ALIKE]
        if rest := group[_MOST_ALIKE:]:
            files = listed([notice.table for notice in rest], 3)
            fact = f"The same kind of warning holds for {len(rest):,} more file(s): {files}"
            kept.append(Notice(code, fact, column=column))
    return kept


def briefly(notices: Sequence[Notice]) -> list[Notice]:
    """With one notice for all the text around a table, if there are several."""
    margins = [one for one in notices if one.code in _MARGINS and one.option in _KEEPING_MARGINS]
    lines = sorted(line for notice in margins for line in notice.lines)
    if len(margins) < 2 or not lines:
        return list(notices)
    fact = f"Titles or notes were left out, as in row {listed(lines, 4)}. A preview lists them"
    others = [notice for notice in notices if notice not in margins]
    return [*others, Notice("skipped_rows", fact, lines=lines)]


def listed(items: Sequence[object], most: int = 5, separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    text = separator.join(map(str, items[:most]))
    return f"{text} and {len(items) - most:,} more" if len(items) > most else text


def excerpt(cells: Iterable[str], longest: int = 80) -> str:
    """A row as a warning shows it."""
    text = " | ".join(" ".join(cell.split()) for cell in cells if cell.strip())
    return f'"{text}"' if len(text) <= longest else f'"{text[: longest - 3]}..."'


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
