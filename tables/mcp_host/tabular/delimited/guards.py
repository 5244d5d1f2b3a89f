"""The apostrophe that keeps a spreadsheet from running a cell as a formula."""

import re
from functools import cache

SIGNS = "=+-@＝＋－＠"
_START = rf"'*(?:[\t\r]|\s*[{re.escape(SIGNS)}])"
# A sign before only these is a number, a time, a phone number or a rule, and calls nothing.
_HARMLESS = re.compile(
    r" *(?:[=@＝＠] *|[-+－＋](?:[-\d\s.,:'’/()%$€£¥₹]|(?<=\d)[eE][-+]?\d)*"
    r"(?:(?<=[\d\s])(?:[A-Z]{2,3}|kr|zł|Kč))? *|[-+](?:inf|Infinity|nan))"
)
_FORMULA_START = re.compile(_START)
# '-5' is a number in single quotes.
_GUARDED = re.compile(rf"'(?![-+][\d.,]*'\Z){_START}")


def needs_guard(text: str) -> bool:
    """Whether a spreadsheet could run it, or our reader would take it for a guarded cell."""
    if text.startswith("'"):
        return bool(_GUARDED.match(text))
    return bool(_FORMULA_START.match(text)) and not _HARMLESS.fullmatch(text)


def unguarded(cell: str) -> str:
    return cell[1:] if _GUARDED.match(cell) else cell


def has_guards(text: str, delimiter: str) -> bool:
    """A quick look at delimited text. It may say yes in vain."""
    return "'" in text and bool(_guard_in_text(delimiter).search(text))


@cache
def _guard_in_text(delimiter: str) -> re.Pattern[str]:
    return re.compile(rf"'(?<![^{re.escape(delimiter)}\"\r\n ]'){_START}")
