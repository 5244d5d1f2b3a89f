"""What stands in the brackets of a reference to a table."""

import re
from collections.abc import Callable

_ITEM = re.compile(r"(?<!')\[(@?)((?:'.|[^\[\]'])*+)\]")
THIS_ROW = "#this row"


def items_in(brackets: str) -> tuple[set[str], list[str]]:
    """The rows that it asks for, such as #totals, and its first and last column."""
    rows = {THIS_ROW} if brackets.startswith("[@") else set()
    columns = []
    for _, item in _ITEM.findall(brackets):
        if item.startswith("#"):
            rows.add(item.lower())
        elif item:
            columns.append(_unescaped(item))
    return rows, columns


def with_columns(brackets: str, rename: Callable[[str], str]) -> str:
    def renamed(item: re.Match[str]) -> str:
        old = _unescaped(item[2])
        if item[2].startswith("#") or not old or rename(old) == old:
            return item[0]
        return f"[{item[1]}{escaped(rename(old))}]"

    return _ITEM.sub(renamed, brackets)


def without_at_sign(brackets: str) -> str:
    if not brackets.startswith("[@"):
        return brackets
    columns = brackets[2:-1]
    if not columns:
        return "[#This Row]"
    return f"[[#This Row],{columns if columns.startswith('[') else f'[{columns}]'}]"


def escaped(column: str) -> str:
    return re.sub(r"[\[\]#'@]", r"'\g<0>", column)


def _unescaped(item: str) -> str:
    return re.sub(r"'(.)", r"\1", item)
