"""Months by their names, in the languages of Babel's locale data that name them in words."""

from functools import cache

ENGLISH = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()  # noqa: SIM905
_IN_FULL = "january february march april may june july august september october november december"
_ENGLISH_NUMBERS = {
    **{name.lower(): number for number, name in enumerate(ENGLISH, 1)},
    **{name: number for number, name in enumerate(_IN_FULL.split(), 1)},
    "sept": 9,
}
_LOCALES = "de de_AT fr es it pt nl sv da nb fi pl cs sk hu ro tr ru uk el id"


def english_month(word: str) -> int | None:
    return _ENGLISH_NUMBERS.get(word.lower())


def month_named(word: str) -> int | None:
    """From 1 to 12. The locale data is loaded only for a word that is not English."""
    return english_month(word) or _other_languages().get(word.lower())


@cache
def _other_languages() -> dict[str, int]:
    from babel.dates import get_month_names

    numbers = {"mrz": {3}}  # as German Windows has it
    for locale in _LOCALES.split():
        for width in ("wide", "abbreviated"):
            for context in ("format", "stand-alone"):
                for number, name in get_month_names(width, context, locale).items():
                    numbers.setdefault(name.lower().rstrip("."), set()).add(number)
    return {name: min(found) for name, found in numbers.items() if len(found) == 1}
