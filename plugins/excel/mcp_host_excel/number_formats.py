"""What a number format says about a cell's meaning."""

import re
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from mcp_host import ToolError
from mcp_host.tabular import Code, Value

GENERAL = "General"
TEXT = "@"
BUILT_IN = {
    0: GENERAL, 1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00",
    12: "# ?/?", 13: "# ??/??", 14: "m/d/yyyy", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy",
    18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "m/d/yyyy h:mm",
    37: "#,##0 ;(#,##0)", 38: "#,##0 ;[Red](#,##0)", 39: "#,##0.00;(#,##0.00)",
    40: "#,##0.00;[Red](#,##0.00)", 45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0",
    49: TEXT,
}  # fmt: skip
# Their codes depend on the user's language. calamine takes them for numbers.
_EAST_ASIAN = dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy/m/d") | {
    32: "h:mm",
    33: "h:mm:ss",
}

_FIRST_SECTION = re.compile(r'(?:"[^"]*"|\\.|\[[^\]]*\]|[^;])*')
_DECORATION = re.compile(
    r'("[^"]*"|\\.)|\[(?:\$-[^\]]*|[<>=][^\]]*|(?![hms]+\])[a-z]\w*)\]|[_*].', re.I
)
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]')
_PADDING = re.compile(r'(?:0|[-() ]|\\[-A-Za-z() ./]|"[-A-Za-z() ./#]*")*0')
_CURRENCY = re.compile(
    r"\[\$([^\]-]+)|((?:\b[A-Z]{1,2})?[$£¥€₹₩₽₺₪₫₴₦₱฿]|\b(?:USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|NZD|SEK"
    r"|NOK|DKK|PLN|CZK|HUF|INR|BRL|MXN|ZAR|SGD|HKD|kr|zł|Kč|Ft)\b)"
)
_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£"}


class Shows(Enum):
    NUMBER = auto()
    TEXT = auto()
    CODE = auto()
    """A whole number with leading zeros, as under 00000."""
    DATE = auto()
    CLOCK = auto()
    DURATION = auto()


TIMES = (Shows.DATE, Shows.CLOCK, Shows.DURATION)


class Meaning(NamedTuple):
    shows: Shows = Shows.NUMBER
    padding: str = ""
    """For a code, its format."""
    currency: str = ""
    scale: int = 1
    """1000 for a format that shows thousands."""
    misleads: bool = False
    """calamine takes such a number for a time, or such a date for a number."""

    @property
    def marks_numbers(self) -> bool:
        return bool(self.padding or self.currency) or self.scale > 1


PLAIN = Meaning()


def format_code(number: int, custom: dict[int, str]) -> str:
    return custom.get(number) or BUILT_IN.get(number) or _EAST_ASIAN.get(number, GENERAL)


def meaning_by_number(number: int, custom: dict[int, str]) -> Meaning:
    found = meaning(format_code(number, custom))
    if number in _EAST_ASIAN and number not in custom:
        return found._replace(misleads=True)
    return found


@cache
def meaning(code: str) -> Meaning:
    first = _FIRST_SECTION.match(code)
    section = _DECORATION.sub(r"\1", first[0] if first else "")
    if section == TEXT:
        return Meaning(Shows.TEXT)
    if _PADDING.fullmatch(section) and section.count("0") > 1:
        return Meaning(Shows.CODE, section)
    codes = _LITERAL.sub("", section).lower().replace("general", "0")
    has_time_letters = bool(re.search("[dmyhs]", codes))
    if not has_time_letters or re.search("[0#?]", re.sub(r"(?<=[s\]])[.,]0+", "", codes)):
        thousands = re.search(r"[0#?](,+)(?![,0#?])", codes)
        scale = 1000 ** len(thousands[1]) if thousands else 1
        return Meaning(currency=_currency(section), scale=scale, misleads=has_time_letters)
    if "[" in codes:
        return Meaning(Shows.DURATION)
    is_clock = re.search("[hs]", codes) and not re.search("[dy]", codes)
    return Meaning(Shows.CLOCK if is_clock else Shows.DATE)


def check_number_format(code: str) -> None:
    """Excel does not open a file with a format that it cannot read."""
    bare = re.sub(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].', "", code)
    if len(code) > 255 or bare.count(";") > 3 or re.search(r'["\[\]\\\x00-\x1f]', bare):
        raise ToolError(f'{code[:80]!r} is no number format. Write one as in #,##0.00 or 0.0" kg".')


def as_code(value: Value, shown: Meaning) -> Value:
    """Text under a text format, or a whole number under a padding format. Other values stay."""
    if shown.shows is Shows.TEXT:
        return Code(value) if value and type(value) is str else value
    if not shown.padding or isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if not 0 <= value < 1e15 or value != int(value):
        return value
    template, places = _template(shown.padding)
    digits = f"{int(value):0{places}}"
    extra = len(digits) - places
    return Code(template.format(digits[: extra + 1], *digits[extra + 1 :]))


def _currency(section: str) -> str:
    found = _CURRENCY.search(section.replace("\\", "").replace('"', ""))
    sign = (found[1] or found[2]).strip() if found else ""
    return _SIGNS.get(sign, sign)


@cache
def _template(padding: str) -> tuple[str, int]:
    shown = _LITERAL.sub(r"\1\2", padding)
    return shown.replace("0", "{}"), shown.count("0")
