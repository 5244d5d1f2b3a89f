"""Numbers as people write them. One pattern serves Python and DuckDB, so the two agree."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

from mcp_host.tabular.sql import sql_text

_SIGNS = "$€£¥₹%"
_CODES = (
    "AED ARS AUD BGN BRL CAD CHF CLP CNY COP CZK DKK EGP EUR GBP HKD HUF IDR ILS INR ISK JPY KES "
    "KRW MXN MYR NGN NOK NZD PHP PKR PLN RON RUB SAR SEK SGD THB TRY TWD UAH USD VND ZAR kr zł Kč"
)
_UNIT = re.compile(f"[{_SIGNS}]|{_CODES.replace(' ', '|')}")
_WIDE, _NARROW = "０１２３４５６７８９．，＋－％￥", "0123456789.,+-%¥"
TO_NARROW = str.maketrans(_WIDE, _NARROW)
WIDE_DIGIT = re.compile("[０-９]")
MAX_DIGITS = 38
"""The most that DuckDB's DECIMAL holds."""

_SPACE = " \t\u00a0\u202f"
_NEGATIVE = r"^[^0-9]*[-−(]|-[^0-9]*$"


@dataclass(frozen=True)
class Numbers:
    """How one column writes its numbers."""

    decimal_separator: str = "."
    unit: str = ""
    """A currency or a percent sign that cells may carry. It does not change their value."""
    digits: int = 1
    """The most digits before the separator."""
    scale: int = 0
    """The most digits after it."""
    marked: bool = False
    """Some cell has a point or a comma, so `decimal_separator` matters."""
    plain: bool = False
    """Every cell is empty or bare digits with an optional minus and point."""
    unadorned: bool = False
    """Every cell is empty or a number of nothing but digits, points, commas and a leading minus."""
    wide: bool = False
    """Some cells have full-width digits."""

    @property
    def is_exact(self) -> bool:
        return self.digits + self.scale <= MAX_DIGITS

    @property
    def sql_type(self) -> str:
        if not self.is_exact:
            return "DOUBLE"
        if self.scale == 0 and self.digits <= 18:
            return "BIGINT"
        return f"DECIMAL({18 if self.digits + self.scale <= 18 else MAX_DIGITS},{self.scale})"

    def parse(self, cell: str) -> Decimal | None:
        """The cell's exact value, or None if it is not a number in this notation."""
        if self.wide:
            cell = cell.translate(TO_NARROW)
        if not _pattern(self.decimal_separator, self.unit).fullmatch(cell):
            return None
        cell = cell.replace(self.unit, "")  # the E of EUR is no exponent
        digits = re.sub(self._non_digits, "", cell).rstrip("-").replace(",", ".")
        return Decimal(("-" if re.search(_NEGATIVE, cell) else "") + digits if digits else 0)

    def sql(self, text: str) -> str:
        """`parse` as a DuckDB expression over the VARCHAR expression `text`."""
        if self.plain:
            return f"TRY_CAST({text} AS {self.sql_type})"
        if self.unadorned:
            group = "," if self.decimal_separator == "." else "."
            return f"TRY_CAST(replace(replace({text}, '{group}', ''), ',', '.') AS {self.sql_type})"
        if self.wide:
            text = f"translate({text}, '{_WIDE}', '{_NARROW}')"
        pattern = sql_text(_pattern(self.decimal_separator, self.unit).pattern)
        unitless = f"replace({text}, {sql_text(self.unit)}, '')" if self.unit.isalpha() else text
        bare = f"rtrim(regexp_replace({unitless}, {sql_text(self._non_digits)}, '', 'g'), '-')"
        sign = f"CASE WHEN regexp_matches({text}, {sql_text(_NEGATIVE)}) THEN '-' ELSE '' END"
        # DuckDB's own casts are lenient: they take 1_000 and 0x1F.
        digits = f"coalesce({sign} || replace(nullif({bare}, ''), ',', '.'), '0')"
        number = f"TRY_CAST({digits} AS {self.sql_type})"
        return f"CASE WHEN regexp_full_match({text}, {pattern}) THEN {number} END"

    @property
    def _non_digits(self) -> str:
        point = self.decimal_separator
        return f"^[^0-9{point}]+|[^0-9eE{point}-]"


def unit_of(text: str) -> str:
    """The currency or percent sign in a cell, or ""."""
    found = _UNIT.search(text)
    return found[0] if found else ""


@cache
def _pattern(point: str, unit: str) -> re.Pattern[str]:
    group = "," if point == "." else r"\."
    marks = [group, " ", "\u00a0", "\u202f", "'", "’"]
    grouped = "|".join(f"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in marks)
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if point == "." else ""
    fraction = f"[{point}][0-9]+"
    bare = f"(?:[0-9]+(?:{fraction})?|{fraction})(?:[eE][-+]?[0-9]{{1,3}})?"
    value = f"(?:{bare}|(?:{grouped}{lakhs})(?:{fraction})?)"
    space = f"[{_SPACE}]*"
    before = after = f"(?:{space}{re.escape(unit)}{space})?" if unit else ""
    if unit.isalpha():  # USD100 is more likely a code than an amount
        before = f"(?:{unit}[{_SPACE}]+)?"
    forms = [
        f"[-+−]?{before}{value}{after}",
        f"{before}[-+−]{value}",
        f"{value}-{after}",
        rf"{before}\({before}{value}{after}\){after}",
    ]
    if unit not in ("", "%"):  # Excel's accounting format shows zero as a dash beside the sign
        forms += [f"{re.escape(unit)}{space}-", f"-{space}{re.escape(unit)}"]
    return re.compile(f"{space}(?:{'|'.join(forms)}){space}")
