"""Keeping a spreadsheet from running the cells of delimited text as formulas."""

import re
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal, TextIO

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.guards import SIGNS, needs_guard
from mcp_host.tabular.notices import Notice

Policy = Literal["escape", "reject", "preserve"]

_PIECE_CHARACTERS = 1 << 20
_HOW_TO_ALLOW = 'spreadsheet_formula_policy="preserve" writes such cells as they are.'


class FormulaGuard:
    """Applies a policy to cells, one by one or in a whole file, and counts what it did."""

    def __init__(self, policy: Policy = "escape") -> None:
        self._policy = policy
        self._escaped = self._left = 0

    def protect(self, text: str) -> str:
        """The text to write for a cell."""
        if not needs_guard(text):
            return text
        is_formula = not text.startswith("'")
        if self._policy == "preserve":
            return text
        if self._policy == "reject" and is_formula:
            raise ToolError(
                f"{text[:60]!r} would be run as a formula by a spreadsheet. Nothing was written. "
                f"{_HOW_TO_ALLOW}"
            )
        self._escaped += 1
        return f"'{text}"

    def protect_file(self, file: Path, delimiter: str, scratch: Path) -> None:
        """For UTF-8 with the usual quotes. All but the apostrophes stays as it is."""
        with _opened(file, "r") as stream:
            if not any(_may_have_formulas(piece, delimiter) for piece in _pieces(stream)):
                return
        original = shutil.copyfile(file, scratch / "unguarded")
        with _opened(original, "r") as source, _opened(file, "w") as target:
            for piece in _pieces(source):
                if self._policy == "preserve":
                    self.count_in(piece, delimiter)
                elif _may_have_formulas(piece, delimiter):
                    piece = _cell(delimiter).sub(self._protect_match, piece)
                target.write(piece)

    def count_in(self, records: str, delimiter: str) -> None:
        """Note the formulas in text that is passed on as it is."""
        if _may_have_formulas(records, delimiter):
            texts = (
                match["quoted"] or match["bare"] for match in _cell(delimiter).finditer(records)
            )
            self._left += sum(1 for text in texts if text and text[0] != "'" and needs_guard(text))

    def notices(self) -> Iterator[Notice]:
        if self._escaped:
            fact = (
                f"{self._escaped:,} cell(s) got a leading apostrophe, so that a spreadsheet will "
                "not run them as formulas. It is dropped when the file is read here"
            )
            yield Notice("formulas", fact, _HOW_TO_ALLOW)
        if self._left:
            fact = f"{self._left:,} formula-like cell(s) were left as they are"
            yield Notice("formulas", f"{fact}, and a spreadsheet may run them")

    def _protect_match(self, cell: re.Match[str]) -> str:
        if cell["bare"]:
            return self.protect(cell["bare"])
        return f'"{self.protect(cell["quoted"])}"'


def _opened(file: Path, mode: Literal["r", "w"]) -> TextIO:
    return file.open(mode, encoding="utf-8", errors="surrogateescape", newline="")


def _pieces(stream: TextIO) -> Iterator[str]:
    """Each ends between two records."""
    while piece := stream.read(_PIECE_CHARACTERS) + stream.readline():
        lines, quotes = [piece], piece.count('"')
        while quotes % 2 and (line := stream.readline()):
            lines.append(line)
            quotes += line.count('"')
        yield "".join(lines)


def _may_have_formulas(text: str, delimiter: str) -> bool:
    """A search for one character is far quicker than one for any of several."""
    return any(sign in text and start.search(text) for sign, start in _starts(delimiter).items())


@cache
def _starts(delimiter: str) -> dict[str, re.Pattern[str]]:
    """For each sign, a pattern for it at what may be the start of a cell that is no number."""
    gap = re.escape(delimiter)
    number = rf"(?![\d.,]*+[{gap}\"\r\n])"
    starts = {sign: rf"{re.escape(sign)}(?<![^{gap}\s\"'\ufeff].){number}" for sign in SIGNS}
    starts["="] = rf"=(?<![^{gap}\s\"'\ufeff].)"
    starts["@"] = rf"@(?<![^{gap}\s\"'\ufeff].)"
    starts["\t"] = rf"\t(?<![^{gap}\n\"'].)" if delimiter != "\t" else r"\t(?<=[\"']\t)"
    starts["\r"] = rf"\r(?<=[\"']\r)(?<![^{gap}\n\"']..)"
    return {sign: re.compile(start) for sign, start in starts.items()}


@cache
def _cell(delimiter: str) -> re.Pattern[str]:
    """Any quoted cell, and a bare one that begins with neither a letter nor a digit."""
    gap = re.escape(delimiter)
    bare = rf"(?P<bare>[^\w{gap}\r\n\"\ufeff][^{gap}\r\n]*+)"
    return re.compile(rf"(?<![^{gap}\r\n\ufeff])(?:\"(?P<quoted>(?:[^\"]++|\"\")*+)\"|{bare})")
