"""A sheet's numbers as text, without the noise of binary fractions."""

import re
from collections.abc import Sequence
from decimal import Decimal

_DIGITS = 15
"""All that a spreadsheet shows. The rest is noise, as in 1459.0500000000002."""
_RUNS = ("000000", "999999")
# A subtraction leaves noise within those digits too: 100.06 - 100 is 0.0599999999999454.
_RUN_AFTER_THE_POINT = re.compile(r"(?:[1-9]\d*\.\d*?|\.0*+(?:[1-9]\d*?)??)(?:0{6}|9{6})")


def sheet_numbers(numbers: Sequence[float]) -> list[str]:
    text = f"%.{_DIGITS}g\n" * len(numbers) % tuple(numbers)
    texts = text.splitlines()
    if "e" not in text and "-0\n" not in text and not any(run in text for run in _RUNS):
        return texts
    return list(map(_cleaned, numbers, texts))


def _cleaned(number: float, text: str) -> str:
    if "e" in text and -16 < Decimal(text).adjusted() < 24:
        text = f"{Decimal(text):f}"
    if len(text) >= _DIGITS and (run := _RUN_AFTER_THE_POINT.search(text)):
        needs_all = float(text) != number or len(Decimal(text).as_tuple().digits) == _DIGITS
        if needs_all and "e" not in text:
            places = run.end() - text.index(".") - 2
            return f"{Decimal(text):.{places}f}".rstrip("0").removesuffix(".")
    return "0" if text == "-0" else text
