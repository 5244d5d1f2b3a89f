"""What a caller should be told about a table, as data that each tool words for its arguments."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from mcp_host.errors import ToolError

# The most serious come first: an answer that may be wrong, then rows and cells left out of it,
# then guesses. Any other code only says how the file was read, and comes last.
_SERIOUSNESS = (
    "empty", "unapplied_rule", "malformed", "possible_total", "labels_once", "formula_no_value",
    "formula_placeholder", "unmatched", "repeated_key", "merged_spellings", "extra_column",
    "names_differ_in_case", "partial_columns", "ambiguous", "garbled", "merged_numbers", "strays",
    "compared_as_text", "mixed_units", "error_cells", "hidden_rows", "stale_totals", "more_tables",
    "totals_included", "totals", "skipped_rows", "units", "guessed_number", "guessed_date",
    "similar_groups", "missing_word",
)  # fmt: skip
_MOST_ALIKE = 3


class Notice(str):
    """A warning's text, which also carries the data that it was worded from.

    In `advice`, `{options}` stands for the argument that takes reading options and `{value}` for
    `value` as JSON; `{choices}` for a list of such values. Users' text belongs in `fact` and
    `value`, which are never expanded.
    """

    code: str
    fact: str
    advice: str
    value: Any
    table: str
    column: str
    lines: tuple[int, ...]

    def __new__(
        cls,
        code: str,
        fact: str,
        advice: str = "",
        *,
        value: Any = None,
        table: str = "",
        column: str = "",
        lines: Sequence[int] = (),
    ) -> Self:
        notice = super().__new__(cls, _sentence(table, fact, advice, value, "options"))
        notice.code, notice.fact, notice.advice, notice.value = code, fact, advice, value
        notice.table, notice.column, notice.lines = table, column, tuple(lines)
        return notice

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Notice, **vars(self)), ()

    @property
    def option(self) -> str:
        """The reading option that settles it, if there is one."""
        named = re.search(r"\{options\}\.(\w+)", self.advice)
        return named[1] if named else ""

    def about(self, table: str, column: str = "") -> "Notice":
        """The same notice, naming its table unless it names one already."""
        fields: dict[str, Any] = vars(self) | {"table": self.table or table}
        fields["column"] = column or self.column
        return Notice(**fields)


@dataclass(frozen=True)
class Wording:
    """How one tool names one of its inputs, and the argument with that input's options."""

    table: str = ""
    options: str = "options"

    def word(self, notice: str) -> Notice:
        """The notice as this tool says it."""
        if not isinstance(notice, Notice):
            notice = Notice("other", notice.removesuffix("."))
        table = ": ".join(filter(None, [self.table, notice.table]))
        text = _sentence(table, notice.fact, notice.advice, notice.value, self.options)
        worded = str.__new__(Notice, text)
        vars(worded).update(vars(notice))
        return worded

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Word the errors of this block in the same way."""
        try:
            yield
        except ToolError as error:
            if self == Wording():
                raise
            raise ToolError(str(self.word(error.args[0]))) from None


def warnings(notices: Iterable[str]) -> list[str]:
    """The texts for a result's `warnings`: each once, and the most serious first."""
    return list(map(str, by_seriousness(notices)))


def by_seriousness(notices: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(dict.fromkeys(notices), key=_rank))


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


def listed(items: Sequence[object], most: int = 5, separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    text = separator.join(map(str, items[:most]))
    return f"{text} and {len(items) - most:,} more" if len(items) > most else text


def excerpt(cells: Iterable[str]) -> str:
    """A row as a warning shows it."""
    text = " | ".join(" ".join(cell.split()) for cell in cells if cell.strip())
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}..."'


def _sentence(table: str, fact: str, advice: str, value: Any, options: str) -> str:
    text = f"{table}: {fact}" if table and not fact.startswith(f"{table} is ") else fact
    if not advice:
        return text if text.endswith(("?", ".")) else f"{text}."
    joint = "; " if advice.startswith("{options}") else ". "
    as_json = partial(json.dumps, ensure_ascii=False)
    choices = " or ".join(map(as_json, value)) if "{choices}" in advice else ""
    return text + joint + advice.format(options=options, value=as_json(value), choices=choices)


def _rank(notice: str) -> int:
    """A tool's own plain warning is about its answer, so it goes before how a file was read."""
    if not isinstance(notice, Notice):
        return _SERIOUSNESS.index("strays")
    return _SERIOUSNESS.index(notice.code) if notice.code in _SERIOUSNESS else len(_SERIOUSNESS)
