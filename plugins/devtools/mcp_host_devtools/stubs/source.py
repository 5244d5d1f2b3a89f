"""A server's names and prose as Python source in which they stay names and prose."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable

_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


class Names:
    """Hands out identifiers that clash with nothing."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = set(reserved)

    def claim(self, wanted: str) -> str:
        base = wanted if is_plain(wanted) else _identifier(wanted)
        if keyword.iskeyword(base) or hasattr(builtins, base):
            base += "_"
        name, number = base, 1
        while name in self._taken:
            number += 1
            name = f"{base.rstrip('_')}_{number}"
        self._taken.add(name)
        return name


def is_plain(name: str) -> bool:
    """Whether Python takes this for itself: it would normalise `ﬁ`, and mangle `__x`."""
    return bool(_PLAIN.fullmatch(name)) and not keyword.iskeyword(name)


def camel(name: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in _words(name))


def quoted(text: str) -> str:
    return '"' + _escaped(text).replace('"', '\\"') + '"'


def docstring(text: str, margin: str) -> str:
    text = re.sub("[\ud800-\udfff]", "\ufffd", text)  # from 3.13, even escaped ones do not compile
    safe = "\n".join(_escaped(line.rstrip()) for line in text.strip().split("\n"))
    first, *rest = re.sub(r'"(?="|$)', r'\\"', safe).split("\n")
    lines = [first]
    for line in rest:
        lines.append(margin + line if line else "")
    if rest:
        lines.append(margin)
    return margin + '"""' + "\n".join(lines) + '"""'


def _escaped(text: str) -> str:
    return "".join(c if c.isprintable() and c != "\\" else ascii(c)[1:-1] for c in text)


def _words(name: str) -> list[str]:
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.findall(r"[A-Za-z0-9]+", unaccented)


def _identifier(name: str) -> str:
    joined = "_".join(_words(name))
    return joined if joined[:1].isalpha() else f"tool_{joined}".rstrip("_")
