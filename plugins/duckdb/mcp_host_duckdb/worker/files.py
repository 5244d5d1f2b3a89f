"""Queries on data files. Each gets an engine that reaches those files and no others."""

import glob
import re
from decimal import Decimal
from pathlib import Path
from typing import cast

import duckdb
from duckdb import DuckDBPyConnection as Cursor
from duckdb.sqltypes import DuckDBPyType

from mcp_host import ToolError
from mcp_host_duckdb.jobs import Allowance, FilesJob, FilesResult, Source
from mcp_host_duckdb.queries import literal, quote
from mcp_host_duckdb.worker.engine import locked_engine
from mcp_host_duckdb.worker.export import export
from mcp_host_duckdb.worker.statements import prepare
from mcp_host_duckdb.worker.values import fetch, retype

_JSON_TYPES = {"boolean", "bigint", "ubigint", "hugeint", "double", "varchar", "null"}
_LONG_NUMBER = re.compile(rb"[:,\[]\s*-?((?=[0-9.]{16})[0-9]+(?:\.[0-9]+)?)")


def query_files(job: FilesJob, allowance: Allowance) -> FilesResult:
    files = [str(source.file) for source in job.sources]
    # DuckDB checks a name both as the pattern that we give it and as the file that it finds.
    files += [glob.escape(file) for file in files]
    files += [str(job.output.file)] if job.output else []
    with locked_engine(allowance, files) as cursor:
        warnings = [note for source in job.sources for note in _create_view(cursor, source)]
        statement = prepare(cursor, job.query)
        if job.output:
            result = export(cursor, statement, job.output, job.query.limit)
        else:
            result = cast(FilesResult, fetch(cursor, statement, job.query.limit))
    result["warnings"] = warnings + result.get("warnings", [])
    return result


def _create_view(cursor: Cursor, source: Source) -> list[str]:
    # Left on, hive partitioning would make a column out of a folder named year=2024.
    file = f"{literal(glob.escape(str(source.file)))}, hive_partitioning=false"
    select, warnings = source.select, []
    try:
        if source.format == "parquet":
            select = f"FROM read_parquet({file})"
        elif source.format == "json":
            types = _json_columns(cursor, file)
            columns = ", ".join(f"{literal(name)}: {literal(types[name])}" for name in types)
            select = f"FROM read_json({file}, format='auto', records='auto', columns={{{columns}}})"
            warnings = _rounding_warnings(source, types)
        cursor.execute(f"CREATE VIEW {quote(source.name)} AS {select}")
    except (duckdb.InvalidInputException, duckdb.IOException, duckdb.BinderException) as error:
        cause = str(error).partition("\n\nLINE")[0]
        raise ToolError(f'"{source.name}" cannot be read as {source.format}. {cause}') from None
    return warnings


def _json_columns(cursor: Cursor, file: str) -> dict[str, str]:
    """Types from every record. Strings stay text: DuckDB would guess the order of 01-02-2024."""

    def as_written(type_: DuckDBPyType) -> str | None:
        return None if type_.id in _JSON_TYPES else "VARCHAR"

    relation = cursor.sql(
        f"FROM read_json({file}, sample_size=-1, field_appearance_threshold=0, "
        "map_inference_threshold=-1)"
    )
    pairs = zip(relation.columns, relation.types, strict=True)
    return {name: retype(type_, as_written) for name, type_ in pairs}


def _rounding_warnings(source: Source, types: dict[str, str]) -> list[str]:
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
    numbers = (match[1].decode() for match in _LONG_NUMBER.finditer(text))
    return next((n[:60] for n in numbers if Decimal(n) != Decimal(repr(float(n)))), None)
