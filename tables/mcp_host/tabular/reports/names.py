"""Column names: making usable ones of a header, and finding one that a caller gives."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from mcp_host.errors import ToolError, did_you_mean


def unique_names(header: Sequence[str]) -> tuple[list[str], list[str]]:
    """Column names, and in quotes those that replace an empty or repeated one."""
    tidy = [re.sub(r"\s*[\r\n]\s*", " ", cell.strip()) for cell in header]
    taken, names, replaced = set(tidy), dict[str, None](), []
    for position, cell in enumerate(tidy, 1):
        name = cell
        if not cell or cell in names:
            stem, number = cell or f"column_{position}", 1
            name = stem
            while name in taken:
                number += 1
                name = f"{stem}_{number}"
            taken.add(name)
            replaced.append(f'"{name}"')
        names[name] = None
    return list(names), replaced


def position_of(name: str, names: Sequence[str]) -> int | None:
    if name in names:
        return names.index(name)
    alike = [at for at, other in enumerate(names) if fold(other) == fold(name)]
    return alike[0] if len(alike) == 1 else None


def find_column(name: str, names: Sequence[str], file: str) -> int:
    """A column's index. Case, outer spaces and accent forms may differ if only one then fits."""
    if (at := position_of(name, names)) is not None:
        return at
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    raise ToolError(
        f'No column "{name}" in {file}.{did_you_mean(name, names)} Columns: {listed or "none"}.'
    )


def renamed(names: Sequence[str], new_names: Mapping[str, str]) -> list[str]:
    """The names after `options.rename`. One that the table lacks is passed over."""
    result = list(names)
    for old, new in new_names.items():
        if (at := position_of(old, names)) is not None:
            result[at] = new.strip()
    if len(set(result)) < len(result) or not all(result):
        raise ToolError(f"rename would leave names that repeat or are empty: {', '.join(result)}.")
    return result


def fold(name: str) -> str:
    """A name without what people do not mean as a difference: case, spaces and accent forms."""
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()
