"""The words with which common languages mark a total."""

import re
import string
from functools import lru_cache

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

_WORD = rf"\b(?:{'|'.join(_SPACED)})\b|{'|'.join(_UNSPACED)}"
_PREFIX = r"(?:(?:grand|sub|sous|gran|genel|ara|общий)[ -])?"
_ANYWHERE = re.compile(_WORD)
_LABEL = re.compile(rf"\W*{_PREFIX}(?:{_WORD}).{{0,40}}|.{{0,60}}(?:{_WORD})(?: ?\(.*\))?\W*")
TOTAL_WORD = f"(?i:(?:{'|'.join(_SPACED)})[^a-z]|{'|'.join(_UNSPACED)})"
"""For RE2, which knows only ASCII word boundaries. It matches at least where a label does."""

# A few searches for bytes rule out a block of text far sooner than the pattern could.
_WORDS = [*_SPACED, *_UNSPACED]
_STEMS = [word for word in _WORDS if not any(other in word for other in {*_WORDS} - {word})]
_LOWER_CASE = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_NOT_WORDS = (string.digits + string.punctuation + "\r\n\t").encode()


@lru_cache(maxsize=1 << 12)
def is_total_label(cell: str) -> bool:
    """Whether a short text begins or ends with a word for total, as `East Total` does."""
    return len(cell) < 100 and bool(_LABEL.fullmatch(cell.strip().lower()))


def has_total_word(text: str) -> bool:
    return bool(_ANYWHERE.search(text.lower()))


def has_total_label(text: str, delimiter: str) -> bool:
    """Whether any cell of this delimited text may be such a label."""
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
            if is_total_label(before + after):
                return True
            at = cells.find(stem, at + 1)
    return False


def _may_hold(text: str, ascii_letters: bytes, stem: str) -> bool:
    other = next((letter for letter in stem if not letter.isascii()), "")
    has_other = other in text or other.upper() in text
    return has_other and stem.encode("ascii", "ignore") in ascii_letters
