"""Rows as RFC 4180 text."""

from collections.abc import Sequence


def delimited_text(
    rows: Sequence[Sequence[str]], delimiter: str = ",", newline: str = "\r\n"
) -> str:
    """Rows as strict text. One whose cells are all empty gets quotes, or it would be skipped."""
    lines = list(map(delimiter.join, rows))
    for at, line in enumerate(lines):
        row = rows[at]
        if '"' in line or "\n" in line or "\r" in line or line.count(delimiter) >= len(row):
            lines[at] = delimiter.join([_quoted_if_needed(cell, delimiter) for cell in row])
        if not (row and row[0].strip()) and not "".join(row).strip():
            lines[at] = delimiter.join(f'"{cell}"' for cell in row)
    return newline.join([*lines, ""])


def _quoted_if_needed(cell: str, delimiter: str) -> str:
    if '"' in cell or "\n" in cell or "\r" in cell or delimiter in cell:
        return '"' + cell.replace('"', '""') + '"'
    return cell
