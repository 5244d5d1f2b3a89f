"""Numbers as people write them. One pattern serves Python and DuckDB, so the two agree."""

import re
from dataclasses import dataclass, replace
from decimal import Context, Decimal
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

_EXACT = Context(prec=100)
_SPACE = " \t\u00a0\u202f"
_NEGATIVE = r"^[^0-9]*[-−(]|-[^0-9]*$|[^A-Za-z][Dd][Rr]\s*$"
_CREDIT = "[^A-Za-z][Cc][Rr]"
LEDGER_MARK = re.compile(r"(?<![A-Za-z])[CcDd][Rr](?=\s*$)")
# For the number among other text, as in <.05, 420.5 p or (€12).
_BARE_FRACTION = r"(^|[^A-Za-z0-9])\.([0-9])"
_INNER_NUMBER = "[0-9]+(?:[.,'’][0-9]+|[ \u00a0\u202f][0-9]{3}\\b)*(?:[eE][-+]?[0-9]+)?(?: ?%)?"
_INNER_NEGATIVE = r"^(?:[^0-9]*\s)?[-−(][^0-9A-Za-z]*[0-9]|[^A-Za-z][Dd][Rr]\s*$"


@dataclass(frozen=True)
class Numbers:
    """How one column writes its numbers."""

    decimal_separator: str = "."
    unit: str = ""
    """A currency that cells may carry, or a percent sign, which divides by 100."""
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
    ledger_marks: str = ""
    """Which of CR and DR follow amounts. Beside CR alone, an amount without it is negative."""
    needs_unit: bool = False
    """Among percentages, 30 could be 30% or 3000%, so only zero is read without the sign."""
    is_loose: bool = False
    """A cell with other text gives the first number in it."""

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
        if not self._pattern.fullmatch(cell):
            return self._inner.parse(inner_number(cell)) if self.is_loose else None
        cell = cell if self.unit == "%" else cell.replace(self.unit, "")  # EUR has no exponent
        digits = re.sub(self._non_digits, "", cell).rstrip("-").replace(",", ".")
        is_negative = bool(re.search(_NEGATIVE, cell))
        if self.ledger_marks == "CR" and not re.search(_CREDIT, cell):
            is_negative = not is_negative
        number = Decimal(("-" if is_negative else "") + digits if digits else 0)
        return number.scaleb(-2, _EXACT) if "%" in cell else number

    def sql(self, text: str) -> str:
        """`parse` as a DuckDB expression over the VARCHAR expression `text`."""
        if self.plain:
            return f"TRY_CAST({text} AS {self.sql_type})"
        if self.unadorned:
            group = "," if self.decimal_separator == "." else "."
            return f"TRY_CAST(replace(replace({text}, '{group}', ''), ',', '.') AS {self.sql_type})"
        if self.wide:
            text = f"translate({text}, '{_WIDE}', '{_NARROW}')"
        # DuckDB's own casts are lenient: they take 1_000 and 0x1F.
        fits = f"regexp_full_match({text}, {sql_text(self._pattern.pattern)})"
        otherwise = self._inner.sql(_sql_inner_number(text)) if self.is_loose else "NULL"
        return f"CASE WHEN {fits} THEN {self._sql_value(text)} ELSE {otherwise} END"

    def _sql_value(self, text: str) -> str:
        unitless = f"replace({text}, {sql_text(self.unit)}, '')" if self.unit.isalpha() else text
        bare = f"rtrim(regexp_replace({unitless}, {sql_text(self._non_digits)}, '', 'g'), '-')"
        is_negative = f"regexp_matches({text}, {sql_text(_NEGATIVE)})"
        if self.ledger_marks == "CR":
            is_negative += f" = regexp_matches({text}, {sql_text(_CREDIT)})"
        signed = f"if({is_negative}, '-', '') || replace(nullif({bare}, ''), ',', '.')"
        number = f"TRY_CAST(coalesce({signed}, '0') AS {self.sql_type})"
        if self.unit != "%":
            return number
        return f"if(contains({text}, '%'), TRY_CAST({number} * 0.01 AS {self.sql_type}), {number})"

    @property
    def _pattern(self) -> re.Pattern[str]:
        return _pattern(self.decimal_separator, self.unit, self.needs_unit)

    @property
    def _inner(self) -> "Numbers":
        return replace(self, unit="%", needs_unit=False, is_loose=False, ledger_marks="")

    @property
    def _non_digits(self) -> str:
        point = self.decimal_separator
        return f"^[^0-9{point}]+|[^0-9eE{point}-]"


def unit_of(text: str) -> str:
    """The currency or percent sign in a cell, or ""."""
    found = _UNIT.search(text)
    return found[0] if found else ""


def inner_number(cell: str) -> str:
    """The first number in a text, with its minus and its percent sign; or ""."""
    found = re.search(_INNER_NUMBER, re.sub(_BARE_FRACTION, r"\g<1>0.\2", cell))
    if not found:
        return ""
    return f"-{found[0]}" if re.search(_INNER_NEGATIVE, cell) else found[0]


def _sql_inner_number(text: str) -> str:
    whole = rf"regexp_replace({text}, {sql_text(_BARE_FRACTION)}, '\10.\2', 'g')"
    sign = f"if(regexp_matches({text}, {sql_text(_INNER_NEGATIVE)}), '-', '')"
    return f"({sign} || regexp_extract({whole}, {sql_text(_INNER_NUMBER)}))"


@cache
def _pattern(point: str, unit: str, needs_unit: bool) -> re.Pattern[str]:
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
    if needs_unit:
        signed = [f"[-+−]?{value}{space}%", rf"\({value}{space}%\)", f"0(?:[{point}]0+)?"]
        return re.compile(f"{space}(?:{'|'.join(signed)}){space}")
    forms = [
        f"[-+−]?{before}{value}{after}",
        f"{before}[-+−]{value}",
        f"{value}-{after}",
        rf"{before}\({before}{value}{after}\){after}",
        # Without a space or cents before it, as in 5DR, the mark is more likely part of a code.
        f"{before}(?:{value}{after}[{_SPACE}]|(?:[0-9]+|{grouped}{lakhs}){fraction})[CcDd][Rr]",
    ]
    if unit not in ("", "%"):  # Excel's accounting format shows zero as a dash beside the sign
        forms += [f"{re.escape(unit)}{space}-", f"-{space}{re.escape(unit)}"]
    return re.compile(f"{space}(?:{'|'.join(forms)}){space}")
