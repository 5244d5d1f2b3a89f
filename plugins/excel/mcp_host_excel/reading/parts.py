"""The sheets, tables and ranges of a workbook, and which of them a reference means."""

from collections.abc import Iterable
from dataclasses import dataclass

from mcp_host import ToolError
from mcp_host.tabular import Notice, Part, choose_part
from mcp_host_excel.areas import Area, split_reference, unquoted
from mcp_host_excel.formats.book import Book, NamedArea

_MOST_LISTED = 20


@dataclass(frozen=True)
class Selection:
    sheet: str
    area: Area | None = None
    """None for the whole sheet."""
    table: NamedArea | None = None


def list_parts(book: Book) -> list[Part]:
    used = {sheet: book.used_area(sheet) for sheet in book.sheets}
    parts = [_part(sheet, "sheet", used[sheet], book.sheets[sheet]) for sheet in book.sheets]
    for named in book.named_areas():
        whole = used[named.sheet]
        area = whole and whole.overlap(named.area)
        parts.append(_part(named.name, named.kind, area, book.sheets[named.sheet]))
    return parts


def select(book: Book, part: str) -> Selection:
    """A sheet outranks a named table or range, and both outrank an address."""
    if sheet := _find(part, book.sheets) or _find(unquoted(part), book.sheets):
        return Selection(sheet)
    areas = {named.name: named for named in book.named_areas()}
    prefix, area = split_reference(part)
    name = _find(part, areas) or _find(f"{prefix}!{part.rpartition('!')[2]}", areas)
    local = [name for name in areas if name.casefold().endswith(f"!{part.casefold()}")]
    if name or len(local) == 1:
        named = areas[name or local[0]]
        return Selection(named.sheet, named.area, named if named.kind == "table" else None)
    if area and prefix:
        return Selection(choose_part(book.path.name, prefix, list(book.sheets)), area)
    if sheet := _find(prefix, book.sheets):
        raise ToolError(
            f'"{part}" names no range. Write one as in {book.path.name}#{sheet}!B3:F20.'
        )
    if area and ":" in part and book.sheets:
        example = f"{book.path.name}#{next(iter(book.sheets))}!{part}"
        raise ToolError(f"A range needs its sheet, as in {example}.")
    return Selection(choose_part(book.path.name, part, [*book.sheets, *areas]))


def sheet_of(book: Book, part: str) -> str:
    """The sheet on which the table that a reference means stands."""
    if part:
        return select(book, part).sheet
    for sheet, is_hidden in book.sheets.items():
        if not is_hidden and book.used_area(sheet):
            return sheet
    raise no_default_sheet(book)


def other_sheets_notices(book: Book, chosen: str) -> list[Notice]:
    others = [sheet for sheet in book.sheets if sheet != chosen]
    if not others:
        return []
    fact = (
        f'Read the sheet "{chosen}". The workbook also has {_listed(book, others)}. '
        f"Name one as in {book.path.name}#{others[0]}"
    )
    return [Notice("other_sheets", fact)]


def no_default_sheet(book: Book) -> ToolError:
    name = book.path.name
    hidden = [sheet for sheet, hidden in book.sheets.items() if hidden and book.used_area(sheet)]
    if not hidden:
        return ToolError(f"{name} is empty: none of its sheets has a cell.")
    return ToolError(
        f"{name} has cells only in {_listed(book, hidden)}. "
        f"A hidden sheet is read only by name, as in {name}#{hidden[0]}."
    )


def _listed(book: Book, sheets: list[str]) -> str:
    names = [f'"{sheet}" (hidden)' if book.sheets[sheet] else f'"{sheet}"' for sheet in sheets]
    rest = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def _find(wanted: str, names: Iterable[str]) -> str | None:
    alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    return wanted if wanted in alike else next(iter(alike), None)


def _part(name: str, kind: str, area: Area | None, hidden: bool) -> Part:
    if area is None:
        return Part(name, kind, 0, 0, hidden)
    return Part(name, kind, len(area.rows), len(area.columns), hidden)
