"""Parquet, through a DuckDB of its own that runs no SQL of the user's."""

import csv
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp_host import ToolError
from mcp_host.tabular import Format, Kind, Limits, Nested, Notice, Rows, Times, Value, sql_path
from mcp_host_duckdb.parquet_names import column_names
from mcp_host_duckdb.queries import literal, quote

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

    def read(self, path: Path, part: str, limits: Limits) -> Rows:
        if part:
            raise ToolError(f'{path.name} holds one table, so it has no "#{part}".')
        source = f"read_parquet({sql_path(path)}, hive_partitioning=false)"
        with _engine(path) as cursor:
            names, types = column_names(cursor, path), cursor.sql(f"FROM {source}").types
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
        return Rows(values(), names, kinds, row_count=count)

    def write(self, path: Path, tables: Mapping[str, Rows]) -> None:
        [rows] = tables.values()
        names = list(rows.names or ())
        if len({name.lower() for name in names}) < len(names):
            raise ToolError("Parquet cannot be written with names that differ only in case.")
        columns = [_WrittenColumn(kind) for kind in rows.kinds or ()]
        with tempfile.TemporaryDirectory() as folder, _engine(path) as cursor:
            spool = Path(folder, "rows.csv")
            with spool.open("w", encoding="utf-8", newline="") as stream:
                writer = csv.writer(stream, quoting=csv.QUOTE_ALL)
                for values in rows.values:
                    writer.writerow([c.text_of(v) for c, v in zip(columns, values, strict=True)])
            declared = ", ".join(f"'c{at}': 'VARCHAR'" for at in range(len(names)))
            longest = max(2_000_000, 8 * sum(column.longest + 1 for column in columns))
            casts = [
                f"CAST(c{at} AS {column.sql_type}) AS {quote(name)}"
                for at, (name, column) in enumerate(zip(names, columns, strict=True))
            ]
            cursor.execute(
                f"COPY (SELECT {', '.join(casts)} FROM read_csv({sql_path(spool)}, header=false, "
                f"auto_detect=false, quote='\"', escape='\"', columns={{{declared}}}, "
                f"new_line='\\r\\n', max_line_size={longest}, buffer_size={4 * longest})) "
                f"TO {literal(path)} (FORMAT parquet, USE_TMP_FILE false)"
            )
        for name, column in zip(names, columns, strict=True):
            if column.sql_type == "DOUBLE":
                fact = f'"{name}" spans over {_MAX_DIGITS} digits, so it was written rounded'
                rows.notices.append(Notice("rounded", fact))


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
    import duckdb

    config: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": ""}
    config |= {"autoload_known_extensions": False, "python_enable_replacements": False}
    try:
        with duckdb.connect(config=config) as cursor:
            cursor.execute("SET TimeZone = 'UTC'")
            yield cursor
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        raise ToolError(f"{path.name} cannot be handled as Parquet. {cause}") from None
