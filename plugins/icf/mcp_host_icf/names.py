"""Naming documents, and answering a name that nothing has."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path


def name_files(files: Iterable[Path]) -> dict[str, Path]:
    """By stem, and then `-2`, `-3` in path order. A file really called `a-2` keeps that name."""
    stems = {path: normalize_name(path.stem) for path in sorted(set(files), key=Path.as_posix)}
    taken, counts = set(stems.values()), dict.fromkeys(stems.values(), 1)
    named: dict[str, Path] = {}
    for path, stem in stems.items():
        name = stem
        while name in named or (name != stem and name in taken):
            counts[stem] += 1
            name = f"{stem}-{counts[stem]}"
        named[name] = path
    return named


def normalize_name(name: str) -> str:
    """As a model would send it: accents composed, which macOS stores apart, and valid Unicode."""
    return unicodedata.normalize("NFC", name).encode(errors="replace").decode()


def suggest(name: str, known: Iterable[str], first: Iterable[str] = ()) -> str:
    """Return ` Did you mean "a" or "b"?`, or "" when nothing is near."""
    from difflib import get_close_matches

    wanted = name[:200].casefold()
    folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(wanted, folded, n=3)
    holding = sorted((key for key in folded if len(wanted) > 1 and wanted in key), key=len)
    found = list(dict.fromkeys([*first, *(folded[key] for key in close + holding)]))[:5]
    quoted = " or ".join(f'"{candidate}"' for candidate in found)
    return f" Did you mean {quoted}?" if found else ""
