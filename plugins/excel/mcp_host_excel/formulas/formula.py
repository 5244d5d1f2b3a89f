"""A formula split into the things that it refers to and the text between them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from mcp_host_excel.formulas.references import Reference

_CELL = r"\$?[A-Za-z]{1,3}\$?\d{1,7}"
_WORD = r"(?:[^\W\d]|\\)[\w.\\?]*"
_BRACKETS = r"\[(?:'.|[^\[\]']|\[(?:'.|[^\[\]'])*+\])*+\]"
_SHEET = r"(?:[\w.]|[^\x00-\x7f])+"
_TOKEN = re.compile(
    rf"""
    (?P<text>"(?:[^"]|"")*+")
    |(?P<prefix>'(?:[^']|'')++'!|(?:\[[^\]]+\])?(?!{_CELL}:){_SHEET}(?::{_SHEET})?!|\[\d+\]!)?
     (?:(?P<cells>{_CELL}(?::{_CELL})?|\$?[A-Za-z]{{1,3}}:\$?[A-Za-z]{{1,3}}|\$?\d+:\$?\d+)
          (?![\w.(\[!\\?])
       |(?P<function>{_WORD})\(
       |(?P<table>{_WORD})?(?P<columns>{_BRACKETS})
       |(?P<name>{_WORD})
       |(?P<error>\#(?:N/A|[A-Z_/0]+[!?])))
    |\d+\.?\d*(?:[Ee][-+]?\d+)?
    |.
    """,
    re.VERBOSE | re.DOTALL,
)
_STORAGE_PREFIX = re.compile(r"(?i)_xl(?:fn|ws|pm|eta|udf)\.")


class Name(NamedTuple):
    """A defined name, or a table's. After a sheet it may also be #REF!."""

    prefix: str
    name: str

    def __str__(self) -> str:
        return self.prefix + self.name


class TableReference(NamedTuple):
    """Such as Sales[[#This Row],[Price]]."""

    prefix: str
    table: str
    brackets: str

    def __str__(self) -> str:
        return self.prefix + self.table + self.brackets


Operand = Reference | Name | TableReference


class Argument(NamedTuple):
    """Where an operand stands."""

    function: str
    """The innermost, or "" outside any."""
    position: int
    call: int
    """Tells two calls of one function apart."""
    is_bracket: bool = False
    """It is in brackets of its own within that argument."""


@dataclass
class Formula:
    pieces: list[str | Operand] = field(default_factory=list)
    operands: list[tuple[Operand, Argument]] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)
    """In capitals, without the prefixes that files give them."""
    calls: list[tuple[str, int]] = field(default_factory=list)
    """Each call's function, and its count of arguments."""
    symbols: set[str] = field(default_factory=set)
    """Its operators and numbers. A colon among them joins what is not simply two cells."""

    @property
    def is_relative(self) -> bool:
        return any(isinstance(one, Reference) and not one.is_fixed for one, _ in self.operands)

    def rewritten(self, change: Callable[[Operand], Operand | str]) -> str:
        return "".join(p if isinstance(p, str) else str(change(p)) for p in self.pieces)

    def copied(self, down: int, right: int) -> str:
        """Its text once it is dragged this far."""
        return self.rewritten(lambda o: o.copied(down, right) if isinstance(o, Reference) else o)

    def filled_down(self) -> Iterator[str]:
        """`copied` for each next row, many times as fast."""
        template, rows = "", []
        for piece in self.pieces:
            text = str(piece).replace("%", "%%")
            if isinstance(piece, Reference):
                rows += [edge.number for edge in piece.rows if not edge.is_fixed]
                cut = text.rfind("!") + 1
                text = text[:cut] + re.sub(r"(?<![$\d])\d+", "%d", text[cut:])
            template += text
        while True:
            rows = [row + 1 for row in rows]
            yield template % tuple(rows)

    def shown(self) -> str:
        """As Excel shows it."""
        pieces = map(str, self.pieces)
        return "=" + "".join(p if p[0] in "\"'" else _STORAGE_PREFIX.sub("", p) for p in pieces)


@lru_cache(maxsize=4096)
def parse(text: str) -> Formula:
    """Any text is taken: whether it is a valid formula is for the engine to say."""
    formula, calls = Formula(), [Argument("", 0, 0)]
    for token in _TOKEN.finditer(text):
        operand, symbol = _operand(token), token[0]
        formula.pieces.append(symbol if operand is None else operand)
        if operand is not None:
            formula.operands.append((operand, calls[-1]))
        elif token["function"]:
            name = (token["prefix"] or "") + function_name(token["function"])
            calls.append(Argument(name, 0, token.start()))
            if not token["function"].lower().startswith("_xlpm."):
                formula.functions.add(name)
        elif symbol in "({":
            calls.append(calls[-1]._replace(is_bracket=True))
        elif symbol in ")}" and len(calls) > 1:
            last = calls.pop()
            if not last.is_bracket:
                is_empty = text[: token.start()].rstrip().endswith("(")
                formula.calls.append((last.function, 0 if is_empty else last.position + 1))
        elif symbol == ",":
            calls[-1] = calls[-1]._replace(position=calls[-1].position + 1)
        elif not token["text"]:
            formula.symbols.add(symbol)
    return formula


def function_name(written: str) -> str:
    return _STORAGE_PREFIX.sub("", written).upper()


def _operand(token: re.Match[str]) -> Operand | None:
    prefix = token["prefix"] or ""
    if token["cells"]:
        reference = Reference.parse(prefix, token["cells"])
        return reference if reference.exists else Name(prefix, token["cells"])
    if token["columns"]:
        return TableReference(prefix, token["table"] or "", token["columns"])
    if token["name"] or (prefix and token["error"]):
        return Name(prefix, token["name"] or token["error"])
    return None
