"""Reading the plain CSV that qsv is given, or that it wrote."""

import csv
from collections.abc import Iterator
from pathlib import Path


def read_rows(file: Path) -> Iterator[list[str]]:
    """The header too."""
    with file.open(encoding="utf-8", errors="replace", newline="") as stream:
        yield from filter(None, csv.reader(stream))


def read_header(file: Path) -> list[str]:
    return next(read_rows(file), [])


def read_records(file: Path) -> Iterator[dict[str, str]]:
    rows = read_rows(file)
    header = next(rows, [])
    return (dict(zip(header, row, strict=False)) for row in rows)
