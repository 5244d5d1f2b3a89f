"""Calling a format's driver. These functions run in a worker if the format asks for one."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mcp_host.tabular.formats import registry
from mcp_host.tabular.formats.conversion import Conversion, convert_records
from mcp_host.tabular.formats.drivers import Grid, Part, Rows
from mcp_host.tabular.formats.references import Source
from mcp_host.tabular.formats.sheets import convert_sheet
from mcp_host.tabular.options import Limits, Options


def list_parts(source: Source, limits: Limits) -> list[Part]:
    return registry.driver_for(source.format).parts(source.path, limits)


def outline(source: Source, limits: Limits) -> Rows:
    """The names, kinds and count that a driver knows, without the values."""
    return replace(_read(source, limits), values=(), grid=Grid())


def convert(
    source: Source,
    limits: Limits,
    options: Options,
    file: Path,
    on_chunk: Callable[[int], object] = lambda _rows: None,
) -> Conversion:
    rows = _read(source, limits)
    if rows.names is None:
        return convert_sheet(source.name, rows, options, file, on_chunk)
    return convert_records(source.name, rows, rows.names, file, on_chunk)


def _read(source: Source, limits: Limits) -> Rows:
    return registry.driver_for(source.format).read(source.path, source.part, limits)
