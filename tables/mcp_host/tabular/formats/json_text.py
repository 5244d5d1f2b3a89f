"""JSON and JSON Lines. Numbers keep every digit."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import simplejson

from mcp_host.errors import ToolError
from mcp_host.tabular.formats.drivers import Format, Nested, Part, Rows, Value, choose_part
from mcp_host.tabular.notices import Notice
from mcp_host.tabular.options import Limits
from mcp_host.tabular.values.times import format_duration

_DECODER = json.JSONDecoder(parse_float=Decimal)
_SCALAR_COLUMN = "json"
_LONGEST_LINE = 1 << 24
# Python holds a document in several times its size.
_MEMORY_FACTOR = 4
_to_json = simplejson.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=True).encode


class Json(Format):
    def parts(self, path: Path, limits: Limits) -> list[Part]:
        document = _only_object(path, limits)
        return [Part(key, "list", len(found)) for key, found in _record_lists(document).items()]

    def read(self, path: Path, part: str, limits: Limits) -> Rows:
        document = _only_object(path, limits)
        lists = _record_lists(document)
        if not part and not lists:
            return _as_rows(path.name, partial(_records, path, limits))
        key = choose_part(path.name, part, list(lists))
        rows = _as_rows(path.name, lambda: lists[key])
        if not part and len(document) > 1:
            fact = f'The records under "{key}" were read, and the other keys left out'
            rows.notices.append(Notice("part", fact))
        return rows

    def write(self, path: Path, tables: Mapping[str, Rows]) -> None:
        with path.open("w", encoding="utf-8", newline="\n") as stream:
            stream.write("[")
            for number, record in enumerate(_record_texts(tables)):
                stream.write(f"{',' if number else ''}\n{record}")
            stream.write("\n]\n")


class JsonLines(Json):
    def read(self, path: Path, part: str, limits: Limits) -> Rows:
        if part:
            return super().read(path, part, limits)
        return _as_rows(path.name, partial(_records, path, limits))

    def write(self, path: Path, tables: Mapping[str, Rows]) -> None:
        with path.open("w", encoding="utf-8", newline="\n") as stream:
            stream.writelines(f"{record}\n" for record in _record_texts(tables))


def _encoding_of(path: Path) -> str:
    with path.open("rb") as stream:
        return json.detect_encoding(stream.read(4))


def _record_texts(tables: Mapping[str, Rows]) -> Iterator[str]:
    [rows] = tables.values()
    for values in rows.values:
        yield _to_json(dict(zip(rows.names or (), map(_for_json, values), strict=True)))


def _for_json(value: Value) -> object:
    """What JSON has no type for becomes text."""
    if isinstance(value, Nested):
        return simplejson.RawJSON(value)
    if isinstance(value, timedelta):
        return format_duration(value)
    is_infinite = isinstance(value, Decimal | float) and not Decimal(value).is_finite()
    return str(value) if is_infinite or isinstance(value, date | time) else value


def _documents(path: Path, limits: Limits) -> Iterator[Any]:
    """The file's values: one, or many in a row. Lines that are whole values are not all held."""
    encoding, line = _encoding_of(path), 0
    try:
        with path.open(encoding=encoding) as stream:
            while text := stream.readline(_LONGEST_LINE):
                try:
                    values = list(_values_in(text))
                except json.JSONDecodeError:  # this value goes on, so the rest is read at once
                    limits.check_unpacked(path.name, _MEMORY_FACTOR * path.stat().st_size)
                    yield from _values_in(text + stream.read())
                    return
                yield from values
                line += 1
    except json.JSONDecodeError as error:
        place = f"line {line + error.lineno}, column {error.colno}"
        raise ToolError(f"{path.name} is not valid JSON: {error.msg} at {place}.") from None
    except UnicodeError:
        raise ToolError(f"{path.name} is not valid {encoding}. Save it as UTF-8.") from None
    except (RecursionError, ValueError) as error:
        raise ToolError(f"{path.name} cannot be read as JSON: {error}.") from None


def _values_in(text: str) -> Iterator[Any]:
    position, end = 0, len(text.rstrip())
    while position < end:
        while text[position].isspace():
            position += 1
        value, position = _DECODER.raw_decode(text, position)
        yield value


def _records(path: Path, limits: Limits) -> Iterator[Any]:
    for document in _documents(path, limits):
        yield from document if isinstance(document, list) else [document]


def _only_object(path: Path, limits: Limits) -> dict[str, Any]:
    """What the file holds, if that is one object."""
    with path.open(encoding=_encoding_of(path), errors="replace") as stream:
        if not stream.read(4096).lstrip().startswith("{"):
            return {}
    documents = _documents(path, limits)
    first: dict[str, Any] = next(documents)
    return first if next(documents, None) is None else {}


def _record_lists(document: dict[str, Any], prefix: str = "") -> dict[str, list[Any]]:
    """The lists of records in an object, by their keys. Inner keys are joined with dots."""
    lists = {}
    for key, value in document.items():
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            lists[prefix + key] = value
        elif isinstance(value, dict):
            lists |= _record_lists(value, f"{prefix}{key}.")
    return lists


def _as_rows(file: str, read: Callable[[], Iterable[Any]]) -> Rows:
    """`read()` gives the records. It is called twice, since any record may bring a new key."""
    shapes = dict.fromkeys(tuple(_as_record(record)) for record in read())
    columns = _columns_of(shapes)
    names = list(dict.fromkeys(columns.values()))
    positions = {key: names.index(name) for key, name in columns.items()}

    def values() -> Iterator[list[Value]]:
        for record in read():
            row: list[Value] = [None] * len(names)
            for key, value in _as_record(record).items():
                row[positions[key]] = (
                    Nested(_to_json(value)) if type(value) in (dict, list) else value
                )
            yield row

    rows = Rows(values(), names)
    for key, name in columns.items():
        if key != name:
            fact = (
                f'The keys "{name}" and "{key}" of {file} differ only in case, and no record has '
                f'both, so they were read as one column, "{name}"'
            )
            rows.notices.append(Notice("names_differ_in_case", fact))
    return rows


def _as_record(record: Any) -> dict[str, Any]:
    return record if isinstance(record, dict) else {_SCALAR_COLUMN: record}


def _columns_of(shapes: Iterable[tuple[str, ...]]) -> dict[str, str]:
    """Each key's column. Spellings of one key share one, unless some record has two of them."""
    first_spellings: dict[str, str] = {}
    distinct = set()
    keys: dict[str, None] = {}
    for shape in shapes:
        seen = set()
        for key in shape:
            keys[key] = None
            first_spellings.setdefault(key.lower(), key)
            if key.lower() in seen:
                distinct.add(key.lower())
            seen.add(key.lower())
    return {key: key if key.lower() in distinct else first_spellings[key.lower()] for key in keys}
