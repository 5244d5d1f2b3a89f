"""Users' text, made short enough to draw and broken into lines. Sizes are in pixels."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix

NO_VALUE = "(empty)"
FONT_SIZE, LINE_HEIGHT = 12, 14

_MOST_CHARACTERS = 80
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ufffe\uffff]")


def shortened(text: str, most: int = _MOST_CHARACTERS) -> str:
    """On one line. A long text loses its middle, since names often differ only at their end."""
    line = " ".join(_CONTROL.sub(" ", text).split())
    if len(line) <= most:
        return line
    tail = most // 3
    return f"{line[: most - tail - 1]}…{line[-tail:]}"


def distinct(labels: Iterable[str]) -> dict[str, str]:
    """Each label as it is shown: short, and like no other."""
    shown = {label: shortened(label) or NO_VALUE for label in labels}
    alike = defaultdict(list)
    for label, text in shown.items():
        alike[text].append(label)
    for group in alike.values():
        if len(group) > 1 and len(group[0]) > _MOST_CHARACTERS:
            shown |= _around_the_difference(group)
    seen: Counter[str] = Counter()
    for label, text in shown.items():
        seen[text] += 1
        if seen[text] > 1:
            shown[label] = f"{text} ({seen[text]})"
    return shown


def _around_the_difference(labels: list[str]) -> dict[str, str]:
    part = _MOST_CHARACTERS // 2
    start = max(part, len(commonprefix(labels)) - part // 4)  # noqa: RUF071
    return {label: shortened(f"{label[: part - 2]}…{label[start:][:part]}…") for label in labels}


def width(text: str, size: int = FONT_SIZE) -> float:
    """A generous estimate, since the font is the viewer's."""
    return size * sum(map(_ems, text))


def _ems(letter: str) -> float:
    if unicodedata.combining(letter):
        return 0
    if unicodedata.east_asian_width(letter) in "WF" or letter in "MWmw@%…":
        return 1
    if letter in " .,:;'|!iljftI()-":
        return 0.36
    return 0.76 if letter.isupper() else 0.63


def widest(lines: Iterable[str]) -> float:
    return max(map(width, lines), default=0)


def wrapped(text: str, room: float, size: int = FONT_SIZE) -> list[str]:
    """Broken at spaces, and inside a word that has no room."""
    lines = [""]
    for word in text.split():
        joined = f"{lines[-1]} {word}".lstrip()
        if width(joined, size) <= room:
            lines[-1] = joined
            continue
        if lines[-1]:
            lines.append("")
        for letter in word:
            if lines[-1] and width(lines[-1] + letter, size) > room:
                lines.append("")
            lines[-1] += letter
    return lines
