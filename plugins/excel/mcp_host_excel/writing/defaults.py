"""The number format that suits a column, judged by its name, its unit and its values."""

import re
from collections.abc import Sequence
from decimal import Decimal
from math import floor, log10

from mcp_host.tabular import Value
from mcp_host_excel.number_formats import Shows, meaning

_MOST_PLACES, _MOST_TINY_PLACES = 6, 15
_DIGITS_SHOWN = 3
_YEARS = range(1800, 2201)
_CODE_WORDS = {
    "id", "ids", "no", "nr", "number", "code", "key", "ref", "reference", "year", "yr", "fy", "zip",
    "postcode", "plz", "phone", "tel", "mobile", "fax", "sku", "ean", "upc", "gtin", "isbn", "iban",
    "account", "acct", "invoice", "order", "serial", "ssn", "fips", "cik", "pin", "#",
}  # fmt: skip
_RATE_WORDS = {"price", "rate", "ratio", "share", "pct", "percent", "avg", "average", "mean", "per"}


def number_format_for(name: str, values: Sequence[Value], unit: str) -> str:
    """For the numbers among a column's values; "" if there are none."""
    numbers = [Decimal(str(value)) for value in values if type(value) in (int, float, Decimal)]
    numbers = [number for number in numbers if number.is_finite()]
    if not numbers:
        return ""
    if any(abs(number) >= 10**_MOST_TINY_PLACES for number in numbers):
        return "0.00E+00"
    if unit == "%":
        return _with_places("0", _places([number.scaleb(2) for number in numbers])) + "%"
    places = _places(numbers)
    if not (places or unit) and _are_codes(name, numbers):
        return "0"
    digits = _with_places("#,##0", 2 if unit and places == 1 else places)
    if not unit:
        return digits
    sign = '"' + unit.replace('"', "") + '"'
    return f"{digits}\\ {sign}" if unit.isalpha() else sign + digits


def adds_up(name: str, number_format: str) -> bool:
    """Whether a total of such a column means something."""
    is_code = number_format == "0" or meaning(number_format).shows is not Shows.NUMBER
    return not (is_code or "%" in number_format or _RATE_WORDS & set(_words(name)))


def decimal_places(value: Value) -> int:
    """How many a number has. One with many was computed, and says nothing of its column."""
    exponent = Decimal(str(value)).as_tuple().exponent if isinstance(value, float | Decimal) else 0
    return -exponent if isinstance(exponent, int) and -_MOST_PLACES <= exponent < 0 else 0


def _places(numbers: list[Decimal]) -> int:
    """As many as the numbers were written with. Computed ones show three digits of the smallest."""
    written = [max(0, -int(number.as_tuple().exponent)) for number in numbers]
    usual = max((places for places in written if places <= _MOST_PLACES), default=0)
    computed = [
        abs(n) for n, places in zip(numbers, written, strict=True) if n and places > _MOST_PLACES
    ]
    if not computed:
        return usual
    smallest = min(computed)
    if max(map(abs, numbers)) >= 100:  # beside amounts, a tiny rest is only noise
        return max(usual, 2)
    return min(_MOST_TINY_PLACES, max(usual, 2, _DIGITS_SHOWN - 1 - floor(log10(smallest))))


def _with_places(digits: str, places: int) -> str:
    return f"{digits}.{'0' * places}" if places else digits


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"#|[A-Z]+(?![a-z])|[^\W\d_][a-z]*", name)]


def _are_codes(name: str, numbers: list[Decimal]) -> bool:
    words = _words(name)
    if words and (words[-1] in _CODE_WORDS or words[0] in ("id", "year")):
        return True
    if all(int(number) in _YEARS for number in numbers):
        return True
    # Amounts differ in length or are round. Long numbers of one length name something.
    lengths = {number.adjusted() + 1 for number in numbers}
    is_round = all(number % 100 == 0 for number in numbers)
    return len(lengths) == 1 and min(lengths) >= 8 and min(numbers) > 0 and not is_round
