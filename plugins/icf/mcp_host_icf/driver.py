"""A document's records of one kind as a table: `handbook.icf#Incident`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from icfpy import IcfDocument

from mcp_host import ToolError
from mcp_host.tabular import Format, Limits, Notice, Part, Rows, choose_part
from mcp_host_icf import values
from mcp_host_icf.lines import UnreadableError
from mcp_host_icf.parsing import Problem, batches, parse_records, parse_rows
from mcp_host_icf.rules import rules_of
from mcp_host_icf.scan import Scanner

_UNNAMED = "records"
_ID = ("id",)

Cells = dict[tuple[str, ...], str | None]
"""A row's values, by the paths of their fields."""


class _Row(NamedTuple):
    table: str
    cells: Cells


class Icf(Format):
    """A table for each schema, each collection in one (`Runbook.steps`), and each master type."""

    def parts(self, path: Path, limits: Limits) -> list[Part]:
        counts = Counter(row.table for row in _rows(path, []))
        return [Part(name, rows=count) for name, count in counts.items()]

    def read(self, path: Path, part: str, limits: Limits) -> Rows:
        problems: list[Problem] = []
        fields: dict[str, dict[tuple[str, ...], None]] = {}
        for row in _rows(path, problems):
            fields.setdefault(row.table, {}).update(dict.fromkeys(row.cells))
        table = choose_part(path.name, part, list(fields))
        paths = list(fields[table])
        wanted = (row.cells for row in _rows(path, []) if row.table == table)
        rows = Rows((list(map(cells.get, paths)) for cells in wanted), _names(paths))
        rows.kinds = ["unknown"] * len(paths)
        if errors := [problem for problem in problems if problem.is_error]:
            fact = (
                f"{path.name} has {len(errors):,} error(s), so values may be missing or out of "
                f"place. Line {errors[0].line}: {errors[0].message}"
            )
            rows.notices.append(Notice("malformed", fact))
        return rows


def _rows(path: Path, problems: list[Problem]) -> Iterator[_Row]:
    try:
        for batch in batches(Scanner(path)):
            if batch[0].section == "data":
                document, found = parse_records(batch)
                problems += found
                yield from _record_rows(document)
            else:
                for (document, found), _ in parse_rows(batch[0], batch[0].lines):
                    problems += found
                    yield from _master_rows(document)
    except UnreadableError as error:
        raise ToolError(f"{path.name} {error}") from None
    except RecursionError:
        raise ToolError(f"{path.name} nests too deeply to be a table. Flatten it.") from None


def _record_rows(document: IcfDocument) -> Iterator[_Row]:
    known = document.schemas.ids()
    default = "" if "" in known or not known else known[0]
    rules = rules_of(document.schemas)
    for record in document.records:
        schema, data = record.schema_id or default, values.plain(record.data)
        for rule in rules:
            if rule.schema == schema:
                rule.fill_in(values.find(data, rule.path))
        yield from _flattened(schema or _UNNAMED, data, {_ID: record.id})


def _master_rows(document: IcfDocument) -> Iterator[_Row]:
    rules = {rule.path[-1]: rule for rule in rules_of(document.schemas)}
    for name, rows in document.masters.as_map().items():
        for row in map(values.plain, rows.elements()):
            if name in rules:
                rules[name].fill_in(row)
            yield from _flattened(name, row, {})


def _flattened(table: str, data: dict[str, Any], owner: Cells) -> Iterator[_Row]:
    """The row of `data`, then those of its collections, each with the cells of `owner`."""
    cells, collections = dict(owner), []
    for path, value in _leaves(data, ("",)):
        if isinstance(value, list):
            collections.append((f"{table}{'.'.join(path)}", value))
        else:
            cells[path] = value
    yield _Row(table, cells)
    for name, items in collections:
        for item in items:
            yield from _flattened(name, item if isinstance(item, dict) else {"value": item}, owner)


def _leaves(data: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, value in data.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*path, name))
        else:
            yield (*path, name), value


def _names(paths: list[tuple[str, ...]]) -> list[str]:
    """A field goes by its own name, or by its path if another has that name too."""
    counts = Counter(path[-1].lower() for path in paths)
    return [
        path[-1] if counts[path[-1].lower()] == 1 or path == _ID else ".".join(path[1:])
        for path in paths
    ]
