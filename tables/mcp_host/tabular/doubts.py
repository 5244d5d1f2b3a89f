"""What a file leaves open, as data: the cells, and the reading options that would settle it."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import Flag, auto
from typing import Any

from mcp_host.errors import ToolError
from mcp_host.tabular.notices import Notice, as_json

DOUBTS = (
    "garbled", "header", "unnamed_column", "doubtful_rows", "shifted_cells", "identical_files",
    "labels_once", "ambiguous", "mixed_cells", "century", "half_swapped", "merged_spellings",
    "renamed_column", "too_long", "unchecked", "uncomputed",
)  # fmt: skip


class Use(Flag):
    """What a call does with a column."""

    SHOW = auto()
    """Passes its cells on as text."""
    VALUE = auto()
    """Reads its cells as numbers or dates, if that is its type."""
    KEY = auto()
    """Groups, joins, filters or counts by it."""
    ORDER = auto()
    """Sorts or compares it, or takes its least or greatest."""
    SUM = auto()
    """Takes it for numbers, whatever its type."""
    ANY = SHOW | VALUE | KEY | ORDER | SUM


Uses = Mapping[str, Use]
"""By column name."""


@dataclass(frozen=True)
class Reading:
    """One way to settle a doubt."""

    meaning: str
    options: Mapping[str, Any] = field(hash=False)
    _: KW_ONLY
    is_current: bool = False
    """The table is read in this way until the doubt is settled."""
    is_likely: bool = True
    """If not, it is offered, but a different answer under it is no reason to ask."""
    is_evident: bool = False
    """The file shows it well enough, so it is taken without asking."""
    takes_rival: bool = False
    """It is the column's `rival` notation, so trying it needs no second scan."""


@dataclass(frozen=True)
class Doubt:
    code: str
    fact: str
    """It shows the cells."""
    readings: tuple[Reading, ...]
    _: KW_ONLY
    columns: tuple[str, ...] = ()
    use: Use = Use.ANY
    """A call meets the doubt if it uses one of `columns` so. With no columns, every call does."""
    always_asks: tuple[str, ...] = ()
    """A call that uses one of these columns is asked even if all readings agree."""
    hint: str = ""
    """A way out besides the readings. `{options}` is as in a notice."""

    def is_met_by(self, uses: Uses) -> bool:
        return not self.columns or self._is_among(self.columns, uses)

    def is_forced_by(self, uses: Uses) -> bool:
        return self._is_among(self.always_asks, uses)

    def notice(self) -> Notice:
        """Its sentence, with the exact options for each reading."""
        choices = "; or ".join(map(_choice, self.readings))
        advice = " ".join(filter(None, [f"Pass {choices}.", self.hint]))
        return Notice("doubt", self.fact, advice, column=next(iter(self.columns), ""))

    def _is_among(self, names: Iterable[str], uses: Uses) -> bool:
        return any(uses.get(name, Use(0)) & self.use for name in names)


def question(doubts: Iterable[Notice]) -> ToolError:
    """The error that asks. `doubts` are worded already."""
    first, *others = dict.fromkeys(map(str, doubts))
    if not others:
        return ToolError(f"The answer depends on a question. {first}")
    lines = [f"{number}. {text}" for number, text in enumerate([first, *others], 1)]
    opening = f"The answer depends on {len(lines)} questions. Pass an option for each."
    return ToolError("\n".join([opening, *lines]))


def _choice(reading: Reading) -> str:
    settings = [f"{name}={as_json(value)}" for name, value in reading.options.items()]
    options = " and ".join("{options}." + _literal(setting) for setting in settings)
    return f"{options} {_literal(reading.meaning)}"


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
