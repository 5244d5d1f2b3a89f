"""The words with which common languages mark a total, or a balance."""

import re
import string
from functools import cache, lru_cache

_SPACED = [
    "total",
    "totals",
    "totale",
    "totali",
    "totales",
    "totaux",
    "totalt",
    "totaal",
    "subtotal",
    "subtotals",
    "subtotale",
    "subtotaal",
    "eindtotaal",
    "grandtotal",
    "sum",
    "summe",
    "summen",
    "gesamtsumme",
    "zwischensumme",
    "endsumme",
    "suma",
    "summa",
    "delsumma",
    "gesamt",
    "insgesamt",
    "gesamtbetrag",
    "ergebnis",
    "gesamtergebnis",
    "teilergebnis",
    "somme",
    "razem",
    "ogółem",
    "celkem",
    "toplam",
    "jumlah",
    "yhteensä",
    "összesen",
    "σύνολο",
    "итого",
    "итог",
    "всего",
    "разом",
    "усього",
    "المجموع",
    "الإجمالي",
    "कुल",
    "tổng",
    "i alt",
]
_UNSPACED = [
    "合計",
    "小計",
    "総計",
    "集計",
    "合计",
    "小计",
    "总计",
    "汇总",
    "總計",
    "합계",
    "소계",
    "총계",
    "รวม",
]

_BALANCES = [
    *(f"{when} bal" for when in ("opening", "closing", "beginning", "starting", "ending")),
    *(f"{when} balance" for when in ("previous", "initial", "final", "start", "end")),
    *(f"balance {how}" for how in ("brought", "carried", "forward", "at", "as at", "as of")),
    *(f"balance {how}" for how in ("b/f", "c/f", "b/d", "c/d")),
    *(f"saldo {when}" for when in ("inicial", "iniziale", "final", "finale", "anterior")),
    *("brought forward", "carried forward", "alter kontostand", "neuer kontostand"),
    *("anfangssaldo", "endsaldo", "schlusssaldo", "saldovortrag", "anfangsbestand", "endbestand"),
    *("beginsaldo", "eindsaldo", "solde initial", "solde final", "solde au", "ancien solde"),
    *("nouveau solde", "期初余额", "期末余额"),
]
_WORD = rf"\b(?:{'|'.join(_SPACED)})\b|{'|'.join(_UNSPACED)}"
_PREFIX = r"(?:(?:grand|sub|sous|gran|genel|ara|общий)[ -])?"
_ANYWHERE = re.compile(_WORD)
_LABEL = re.compile(rf"\W*{_PREFIX}(?:{_WORD}).{{0,40}}|.{{0,60}}(?:{_WORD})(?: ?\(.*\))?\W*")
_BARE = re.compile(rf"\W*{_PREFIX}(?:{_WORD})\W*")
_GRAND = re.compile(
    r"\W*(?:grand ?total|total g[eé]n[eé]ral|gesamtsumme|gesamtergebnis|eindtotaal)\W*"
)
_AFFIX = re.compile(rf"^\W*{_PREFIX}(?:{_WORD})\W*(?:(?:for|of|für) )?|\W*{_PREFIX}(?:{_WORD})\W*$")
_BALANCE = re.compile(rf"\W*(?:{'|'.join(_BALANCES)})(?:ance)?s?(?![a-z]).{{0,40}}")

TOTAL_WORD = f"(?i:(?:{'|'.join(_SPACED)})[^a-z]|{'|'.join([*_UNSPACED, *_BALANCES])})"
"""For RE2, which knows only ASCII word boundaries. It matches at least where a label does."""

# A few searches for bytes rule out a block of text far sooner than the pattern could.
_WORDS = [*_SPACED, *_UNSPACED, *_BALANCES]
_STEMS = [word for word in _WORDS if not any(other in word for other in {*_WORDS} - {word})]
_LOWER_CASE = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_NOT_WORDS = (string.digits + string.punctuation + "\r\n\t").encode()


@lru_cache(maxsize=1 << 12)
def is_total_label(cell: str) -> bool:
    """Whether a short text begins or ends with a word for total, as `East Total` does."""
    return len(cell) < 100 and bool(_LABEL.fullmatch(cell.strip().lower()))


def is_bare_label(cell: str) -> bool:
    """Whether it is nothing but a word for total."""
    return bool(_BARE.fullmatch(cell.strip().lower())) or is_grand_label(cell)


def is_grand_label(cell: str) -> bool:
    return bool(_GRAND.fullmatch(cell.strip().lower()))


def is_balance_label(cell: str) -> bool:
    return len(cell) < 100 and bool(_BALANCE.fullmatch(cell.strip().lower()))


def is_carry_label(cell: str) -> bool:
    return cell.strip().lower().startswith("brought forward")


def subject_of(label: str) -> str:
    """What a label is the total of, in lower case: east, for `Total for East`."""
    return _AFFIX.sub("", label.strip().lower(), count=1)


def has_total_word(text: str) -> bool:
    return bool(_ANYWHERE.search(text.lower()))


def has_total_label(text: str, delimiter: str) -> bool:
    """Whether any cell of this delimited text may be the label of a total or a balance."""
    letters = text.encode("ascii", "ignore").translate(_LOWER_CASE, _NOT_WORDS)
    stems = [stem for stem in _STEMS if _may_hold(text, letters, stem)]
    if not stems:
        return False
    cells = text.lower()
    for stem in stems:
        at = cells.find(stem)
        while at >= 0:
            before = cells[max(0, at - 100) : at].rpartition("\n")[2].rpartition(delimiter)[2]
            after = cells[at : at + 100].partition("\n")[0].partition(delimiter)[0]
            if is_total_label(before + after) or is_balance_label(before + after):
                return True
            at = cells.find(stem, at + 1)
    return False


def _may_hold(text: str, ascii_letters: bytes, stem: str) -> bool:
    own_letters, other = _parts_of(stem)
    return (other in text or other.upper() in text) and own_letters in ascii_letters


@cache
def _parts_of(stem: str) -> tuple[bytes, str]:
    """Its ASCII letters, and the first other one."""
    other = next((letter for letter in stem if not letter.isascii()), "")
    return stem.encode("ascii", "ignore"), other
