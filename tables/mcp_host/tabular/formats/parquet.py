"""Parquet, through a DuckDB of its own that runs no SQL of the user's."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Context, Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp_host.errors import ToolError
from mcp_host.tabular.delimited.quoting import delimited_text
from mcp_host.tabular.formats.cell_text import in_chunks
from mcp_host.tabular.formats.drivers import Format, Nested, Rows, Value
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.options import Limits
from mcp_host.tabular.sql import sql_name, sql_path, sql_plain_file, sql_text
from mcp_host.tabular.values.columns import Kind
from mcp_host.tabular.values.times import Times

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection as Cursor

_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "hugeint")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys((*_INTEGERS, *(f"u{name}" for name in _INTEGERS)), "integer"),
    **dict.fromkeys(("decimal", "double", "float"), "decimal"),
    **dict.fromkeys(("date", "timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"), "date"),
    "timestamp with time zone": "date",
    "boolean": "boolean",
    "time": "time",
    "interval": "duration",
}
_NESTED = ("list", "array", "map", "struct", "tuple", "union", "variant")
_MAX_DIGITS = 38
_FETCH_ROWS = 2048


class Parquet(Format):
    signatures = (b"PAR1",)
    runs_in_worker = True

    def read(self, path: Path, part: str, limits: Limits) -> Rows:
        if part:
            raise ToolError(f'{path.name} holds one table, so it has no "#{part}".')
        source = f"read_parquet({sql_path(path)}, hive_partitioning=false)"
        with _engine(path) as cursor:
            schema, types = _schema(cursor, path), cursor.sql(f"FROM {source}").types
            [(count,)] = cursor.execute(f"SELECT count(*) FROM {source}").fetchall()
        plans = [_reading(f"#{at}", type_.id, str(type_)) for at, type_ in enumerate(types, 1)]

        def values() -> Iterator[Sequence[Value]]:
            converters = [convert for _, convert in plans]
            with _engine(path) as cursor:
                cursor.execute(f"SELECT {', '.join(sql for sql, _ in plans)} FROM {source}")
                while chunk := cursor.fetchmany(_FETCH_ROWS):
                    columns = zip(converters, zip(*chunk, strict=True), strict=True)
                    yield from zip(*(_converted(*column) for column in columns), strict=True)

        kinds = [_KINDS.get(type_.id, "string") for type_ in types]
        wide = [at for at, (_, digits) in enumerate(schema) if digits > _MAX_DIGITS]
        rows = _with_exact_decimals(values(), path, wide) if wide else values()
        return Rows(rows, [name for name, _ in schema], kinds, row_count=count)

    def write(self, path: Path, tables: Mapping[str, Rows]) -> None:
        [rows] = tables.values()
        names = list(rows.names or ())
        if len({name.lower() for name in names}) < len(names):
            raise ToolError("Parquet cannot be written with names that differ only in case.")
        columns = [_WrittenColumn(kind) for kind in rows.kinds or ()]
        with tempfile.TemporaryDirectory() as folder, _engine(path) as cursor:
            spool = Path(folder, "rows.csv")
            with spool.open("w", encoding="utf-8", newline="") as stream:
                stream.write(delimited_text([names]))
                for chunk in in_chunks(rows.values, len(names)):
                    texts = [list(map(_WrittenColumn.text_of, columns, row)) for row in chunk]
                    stream.write(delimited_text(texts))
            longest = 8 * sum(column.longest + 1 for column in columns) + 4 * len("".join(names))
            casts = [
                f"CAST(c{at} AS {column.sql_type}) AS {sql_name(name)}"
                for at, (name, column) in enumerate(zip(names, columns, strict=True))
            ]
            select = f"SELECT {', '.join(casts)} FROM {sql_plain_file(spool, len(names), longest)}"
            target = sql_text(str(path))
            cursor.execute(f"COPY ({select}) TO {target} (FORMAT parquet, USE_TMP_FILE false)")
        for name, column in zip(names, columns, strict=True):
            if column.sql_type == "DOUBLE":
                fact = f'"{name}" spans over {_MAX_DIGITS} digits, so it was written rounded'
                rows.notices.append(Notice("rounded", fact))


def duckdb_reads_exactly(cursor: "Cursor", path: Path) -> bool:
    """It would number names that differ only in case, and round decimals of over 38 digits."""
    schema = _schema(cursor, path)
    has_own_names = len({name.lower() for name, _ in schema}) == len(schema)
    return has_own_names and all(digits <= _MAX_DIGITS for _, digits in schema)


def _schema(cursor: "Cursor", path: Path) -> list[tuple[str, int]]:
    """Each column's name as the file has it, and its digits if it is a decimal."""
    query = f"SELECT name, num_children, precision FROM parquet_schema({sql_path(path)})"
    _root, *fields = cursor.execute(query).fetchall()
    columns, inner = [], 0
    for name, children, digits in fields:
        if inner:
            inner -= 1
        else:
            columns.append((name, digits or 0))
        inner += children or 0
    return columns


def _with_exact_decimals(
    rows: Iterator[Sequence[Value]], path: Path, wide: list[int]
) -> Iterator[Sequence[Value]]:
    from arro3.core import DataType
    from arro3.io import read_parquet

    for batch in read_parquet(path):
        texts = [batch.column(at).cast(DataType.string()).to_pylist() for at in wide]
        for exact, row in zip(zip(*texts, strict=True), rows, strict=False):
            values = list(row)
            for at, text in zip(wide, exact, strict=True):
                values[at] = text and Decimal(text).normalize(Context(prec=100))
            yield values


def _reading(column: str, type_id: str, type_name: str) -> tuple[str, Any]:
    """The SQL for a column, and what makes a value of each result, if it is not one already."""
    if type_id in _NESTED or type_name == "JSON":
        return f"CAST(to_json({column}) AS VARCHAR)", Nested
    if type_id == "float":  # cast directly, 0.1 becomes 0.10000000149011612
        return f"CAST(CAST({column} AS VARCHAR) AS DOUBLE)", None
    if type_id == "interval":  # months have no length, so such a value stays text
        return f"CAST({column} AS VARCHAR)", lambda text: _or_text(Times(duration=True).parse, text)
    if type_id in ("timestamp with time zone", "timestamp_ns"):
        return f"CAST({column} AS VARCHAR)", _moment
    return column if type_id in _KINDS else f"CAST({column} AS VARCHAR)", None


def _or_text(parse: Any, text: str) -> Value:
    value: Value = parse(text)
    return text if value is None else value


def _moment(text: str) -> Value:
    """To the microsecond, which is as far as the other engines go."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return text


def _converted(convert: Any, values: Sequence[Any]) -> Sequence[Value]:
    if convert is None:
        return values
    return [None if value is None else convert(value) for value in values]


@dataclass
class _WrittenColumn:
    """Finds the narrowest type that holds every value exactly."""

    kind: Kind
    digits: int = 1
    scale: int = 0
    longest: int = 0
    date_type: str = "DATE"

    def text_of(self, value: Value) -> str:
        text = "" if value is None else str(value)
        if isinstance(value, int | Decimal) and not isinstance(value, bool):
            number = Decimal(value)
            self.digits = max(self.digits, number.adjusted() + 1)
            self.scale = max(self.scale, -int(number.as_tuple().exponent))
        elif isinstance(value, datetime):
            self.date_type = "TIMESTAMPTZ" if value.tzinfo else "TIMESTAMP"
        elif isinstance(value, timedelta):
            text = Times(duration=True).format(value)
            if value < timedelta() or value.microseconds % 1000 or value.days > 48:
                self.kind = "string"  # Parquet's interval is a count of milliseconds in 32 bits
        self.longest = max(self.longest, len(text))
        return text

    @property
    def sql_type(self) -> str:
        if self.kind not in ("integer", "decimal"):
            types = {"date": self.date_type, "boolean": "BOOLEAN", "time": "TIME"}
            return (types | {"duration": "INTERVAL"}).get(self.kind, "VARCHAR")
        if self.digits + self.scale > _MAX_DIGITS:
            return "DOUBLE"
        width = 18 if self.digits + self.scale <= 18 else _MAX_DIGITS
        return "BIGINT" if (width, self.scale) == (18, 0) else f"DECIMAL({width},{self.scale})"


@contextmanager
def _engine(path: Path) -> Iterator["Cursor"]:
    try:
        import duckdb
    except ImportError:
        raise ToolError(
            'Parquet needs DuckDB. In a clone of mcp-host, run: pip install ".[duckdb]"'
        ) from None

    config: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": ""}
    config |= {"autoload_known_extensions": False, "python_enable_replacements": False}
    try:
        with duckdb.connect(config=config) as cursor:
            cursor.execute("SET TimeZone = 'UTC'")
            yield cursor
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        raise ToolError(f"{path.name} cannot be handled as Parquet. {cause}") from None
