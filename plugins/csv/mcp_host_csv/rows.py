"""Rows as results show them."""

from collections.abc import Iterable, Sequence

from mcp_host import ToolError, tabular

Row = dict[str, str | None]


def select(layout: tabular.Layout, names: Sequence[str] | None) -> list[int]:
    """The indexes of the named columns, or of all."""
    indexes = [layout.index(name) for name in names] if names else range(len(layout.columns))
    return list(dict.fromkeys(indexes))


def select_in_query(table: tabular.Table, names: Sequence[str] | None) -> list[str]:
    """The named columns as the table spells them, or all. `source_line` may be among them."""
    named = [table.column(name).name for name in names] if names else table.layout.columns
    return list(dict.fromkeys(named))


def shown(cell: str | None, options: tabular.Options) -> str | None:
    """A cell is its text, unless the caller said that this text means null."""
    if not cell:
        return "" if options.keep_empty_strings else None
    return None if cell in options.null_values else cell


def as_row(names: Sequence[str], cells: Iterable[str | None], options: tabular.Options) -> Row:
    return {name: shown(cell, options) for name, cell in zip(names, cells, strict=True)}


def require_distinct(names: Sequence[str], what: str) -> None:
    seen = set()
    for name in names:
        if not name.strip() or name.strip() in seen or set(name) & set("\r\n"):
            raise ToolError(f"{what} must be distinct, not empty and on one line; {name!r} is not.")
        seen.add(name.strip())


def malformed_indexes(batch: tabular.Batch) -> set[int]:
    """Which of `batch.rows` are malformed. No edit touches them: their cells may have shifted."""
    if not batch.malformed:
        return set()
    return {at for at, record in enumerate(r for r in batch.records if r.cells) if record.problem}
