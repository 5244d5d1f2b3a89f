"""Reading a JSON file without DuckDB's guesses, and saying where a value may still change."""

import re
from decimal import Decimal
from pathlib import Path

from duckdb import DuckDBPyConnection as Cursor
from duckdb.sqltypes import DuckDBPyType

from mcp_host_duckdb.jobs import CaseClashError, InputFile
from mcp_host_duckdb.queries import literal, quote
from mcp_host_duckdb.worker.values import retype

_JSON_TYPES = {"boolean", "bigint", "ubigint", "hugeint", "double", "varchar", "null"}
_LONG_NUMBER = re.compile(rb"[:,\[]\s*-?((?=[0-9.]{16})[0-9]+(?:\.[0-9]+)?)")


def select_json(cursor: Cursor, source: InputFile, file: str) -> tuple[str, list[str]]:
    """The query that reads it, and warnings. `file` is the first arguments of a reader."""
    types = _columns(cursor, file)
    _check_keys(cursor, source, file, list(types))
    columns = ", ".join(f"{literal(name)}: {literal(type_)}" for name, type_ in types.items())
    select = f"FROM read_json({file}, format='auto', records='auto', columns={{{columns}}})"
    warnings = _rounding_warnings(source, types)
    if mixed := [quote(name) for name, type_ in types.items() if type_ == "JSON"]:
        warnings.append(
            f"{source.name}: the values of {', '.join(mixed[:10])} have no common type, so they "
            "are JSON, where a string keeps its quotes. Use ->> '$' to get plain text."
        )
    return select, warnings + _pointer_to_records(cursor, source, select, types)


def _pointer_to_records(
    cursor: Cursor, source: InputFile, select: str, types: dict[str, str]
) -> list[str]:
    """A file such as {"data": [...]} is one row here, which is seldom what was meant."""
    lists = [name for name, type_ in types.items() if re.fullmatch(r"STRUCT\(.*\)\[\]", type_)]
    if not lists or len(cursor.execute(f"SELECT 1 {select} LIMIT 2").fetchall()) != 1:
        return []
    return [
        f"{source.name}: the file is one row, with a list of records in {quote(lists[0])}. "
        f"To have those as the rows, end its path in #{lists[0]}."
    ]


def _check_keys(cursor: Cursor, source: InputFile, file: str, names: list[str]) -> None:
    """DuckDB numbers a key that differs from another only in case, and would then not find it."""
    folded = {name.lower() for name in names}
    suspects = []
    for name in names:
        numbered = re.fullmatch(r"(.*)_\d+", name)
        if numbered and numbered[1].lower() in folded:
            suspects.append(name)
    if not suspects:
        return
    records = f"read_json_objects({file}, format='auto')"
    listed = cursor.execute(f"SELECT DISTINCT unnest(json_keys(json)) FROM {records}").fetchall()
    keys = {key for (key,) in listed}
    if not keys.issuperset(suspects):
        raise CaseClashError(source.name)


def _columns(cursor: Cursor, file: str) -> dict[str, str]:
    """Types from every record. Strings stay text: DuckDB would guess the order of 01-02-2024."""

    def as_written(type_: DuckDBPyType) -> str | None:
        return None if type_.id in _JSON_TYPES else "VARCHAR"

    relation = cursor.sql(
        f"FROM read_json({file}, sample_size=-1, field_appearance_threshold=0, "
        "map_inference_threshold=-1)"
    )
    pairs = zip(relation.columns, relation.types, strict=True)
    return {name: retype(type_, as_written) for name, type_ in pairs}


def _rounding_warnings(source: InputFile, types: dict[str, str]) -> list[str]:
    doubles = [quote(name) for name, type_ in types.items() if re.search("DOUBLE|JSON", type_)]
    if not (doubles and (number := _number_beyond_double(source.file))):
        return []
    return [
        f"{source.name}: the file has numbers with more digits than a DOUBLE holds ({number}). "
        f"Any of them in {', '.join(doubles[:10])} may be rounded; as JSON strings they stay exact."
    ]


def _number_beyond_double(file: Path) -> str | None:
    with file.open("rb") as stream:
        unfinished = b""
        while chunk := stream.read(1 << 22):
            text, comma, rest = (unfinished + chunk).rpartition(b",")
            unfinished = comma + rest
            if number := _first_rounded(text):
                return number
    return _first_rounded(unfinished)


def _first_rounded(text: bytes) -> str | None:
    for match in _LONG_NUMBER.finditer(text):
        number = match[1].decode()
        if Decimal(number) != Decimal(repr(float(number))):
            return number[:60]
    return None
