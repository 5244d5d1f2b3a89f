"""Telling that text read as Western European is something else.

A detector that may choose among all code pages takes 25°C for Big5 and José for Hebrew. So it is
asked only once the words look wrong, and its guess is offered, never taken.
"""

import codecs
import re
from collections.abc import Sequence

from mcp_host.tabular.doubts import Doubt, Reading

_WESTERN = ("windows-1252", "latin-1")
_CANDIDATES = [*(f"cp125{n}" for n in range(8)), "cp874", "cp932", "gbk", "big5", "cp949", "koi8-r"]
_CANDIDATES += ["cp850", "mac-roman"]
_ALPHABETS = [
    "àâæçéèêëîïôœùûüÿ",  # French, Dutch
    "äöüßé",
    "áéíñóúüçàèïò",  # Spanish, Catalan
    "áàâãçéêíóôõúü",
    "àèéìíòóù",
    "åäöéüæøšžõ",  # Nordic, Estonian
    "áæðéíóöúýþ",
]
_LETTER = "[A-Za-zÀ-ÖØ-öø-ÿ]"
_SIGN = "[\x80-\x9fƒˆ‰†‡‹›˜¡¢£¤¥¦§¨©¬¯±³¶¸¹¼½¾¿×÷]"
_NOT_WESTERN = re.compile(
    rf"[^\x00-\x7f\xa0…–—•]{{4}}|^[À-ÿ]{{3}}|{_LETTER}{_SIGN}{_LETTER}|[a-z][¹¿¥£\x80-\x9f]"
    rf"|^[£¥¯³][a-zÀ-ÿ]{{2}}|[\x80-\x9f]{_LETTER}|[ìòù][a-z]|[A-Za-z][ºª][a-z]{{2}}"
    r"|[a-z][ŠŽŒŸ]|[A-Z][ŠŽŒŸ][a-z]"
)
_TURKISH_OR_CZECH = re.compile("[ðýþÐÝÞ]")
_ICELANDIC = re.compile("[áéíóúæ]")


def garbled_doubt(file: str, encoding: str, words: Sequence[bytes]) -> Doubt | None:
    """`words` are the distinct ones with a byte past ASCII."""
    if encoding not in _WESTERN:
        return None
    odd = _odd_words(words, encoding)
    guess = _guess(words) if odd else None
    if guess is None or _shown(odd, guess) == _shown(odd, encoding):
        return None
    readings = (
        Reading(f"to read {_shown(odd, guess)}", {"encoding": guess}),
        Reading(f"to read {_shown(odd, encoding)}", {"encoding": encoding}, is_current=True),
    )
    fact = f"{file} is not UTF-8, and its text does not look Western European"
    return Doubt("garbled", fact, readings, hint="The setting host.legacy_encodings can name it.")


def _odd_words(words: Sequence[bytes], encoding: str) -> list[bytes]:
    texts = [word.decode(encoding, "replace") for word in words[:2000]]
    may_be_icelandic = any(map(_ICELANDIC.search, texts))

    def is_odd(text: str) -> bool:
        letters = set(re.findall("[ß-öø-ÿœšž]", text.lower()))
        if _TURKISH_OR_CZECH.search(text) and not may_be_icelandic:
            return True
        fits_a_language = any(letters <= set(alphabet) for alphabet in _ALPHABETS)
        return bool(_NOT_WESTERN.search(text)) or not fits_a_language

    return [word for word, text in zip(words, texts, strict=False) if is_odd(text)]


def _guess(words: Sequence[bytes]) -> str | None:
    import chardet

    sample = b" ".join(words)
    found = chardet.detect_all(sample, True, include_encodings=_CANDIDATES, compat_names=False)
    names = [codecs.lookup(one["encoding"]).name for one in found if one["encoding"]]
    best = next((name for name in names if _gives_letters(sample, name)), next(iter(names), None))
    return best and re.sub(r"^cp(?=125\d)", "windows-", best)


def _gives_letters(sample: bytes, encoding: str) -> bool:
    others = re.sub("[\x00-\x7f]", "", sample.decode(encoding, "replace"))
    return sum(map(str.isalpha, others)) >= 0.8 * len(others)


def _shown(words: Sequence[bytes], encoding: str) -> str:
    return ", ".join(word.decode(encoding, "replace")[:20] for word in words[:3])
