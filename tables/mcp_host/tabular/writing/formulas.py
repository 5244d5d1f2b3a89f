"""Cells of delimited text that a spreadsheet would run as formulas."""

import re
from collections.abc import Iterable
from itertools import chain

from mcp_host.tabular.delimited.blocks import TextBlock
from mcp_host.tabular.notices import Notice

_FORMULA = re.compile(r"[\t\r]|\s*(?:[=@＝＠]|[-+－＋](?!\s*$))")
# Among cells that are only passed on, a signed number is not worth a warning.
_NUMBER = r"[\d.,:' \u00a0$€£¥₹%eE+-]*+"
_PASSED_ON = re.compile(rf"\x1f(?:[\t\r]| *+(?:[=@＝＠]|[-+－＋](?!{_NUMBER}\x1f)))")


def is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text))


def may_have_formulas(text: str, delimiter: str) -> bool:
    """A quick look at delimited text, so that most of it need not be split into cells."""
    if (
        text[:1] in "-+"
        or any(mark in text for mark in "=@＝＠－＋")
        or '"\r' in text.replace('"\r\n', "")
    ):
        return True
    if "\t" in text and (delimiter != "\t" or '"\t' in text):
        return True
    number = rf"[\d.]*+[{re.escape(delimiter)}\"\r\n]"
    before = rf"[{re.escape(delimiter)}\n\" ]"
    signs = [re.escape(sign) for sign in "-+" if sign in text]
    return any(re.search(f"{sign}(?<={before}{sign})(?!{number})", text) for sign in signs)


class FormulaCounter:
    """Such cells are passed on as they are, since an apostrophe would change the data."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, rows: Iterable[Iterable[str]]) -> None:
        self.count += _count(rows)

    def add_block(self, block: TextBlock) -> bool:
        """Return whether it has any."""
        before = self.count
        if may_have_formulas(block.text, block.layout.dialect.delimiter):
            self.add(block.batch.rows)
        return self.count > before

    def remove(self, rows: Iterable[Iterable[str]]) -> None:
        self.count -= _count(rows)

    def notices(self) -> list[Notice]:
        if not self.count:
            return []
        fact = (
            f"{self.count:,} formula-like cell(s) came from the source and were left as they are. "
            "They begin with =, +, - or @, so a spreadsheet may run them as formulas: import those "
            "columns as text, or write .xlsx"
        )
        return [Notice("formulas", fact)]


def _count(rows: Iterable[Iterable[str]]) -> int:
    return len(_PASSED_ON.findall("\x1f".join(chain([""], chain.from_iterable(rows), [""]))))
