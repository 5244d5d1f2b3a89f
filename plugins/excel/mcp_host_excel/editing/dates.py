"""Whether a new formula gives a date, so that its cell can show one as it would in Excel."""

from mcp_host_excel.editing.edit import Edit
from mcp_host_excel.formulas.calls import Call, nested
from mcp_host_excel.formulas.references import Reference
from mcp_host_excel.number_formats import Shows, meaning

_GIVE_DATES = dict.fromkeys(
    ["DATE", "DATEVALUE", "EDATE", "EOMONTH", "TODAY", "WORKDAY", "WORKDAY.INTL"], "yyyy-mm-dd"
) | {"NOW": "yyyy-mm-dd hh:mm:ss"}


def date_format_of(edit: Edit, sheet: str, formula: str) -> str:
    """That of a date to which only days are added, or from which they are taken. Otherwise ""."""
    first, *rest = [item for item in nested(formula) if item != " "] or [""]
    only_adds_days = all(
        item in ("+", "-") or _is_number(item) or _is_number_cell(edit, sheet, item)
        for item in rest
    )
    if not only_adds_days:
        return ""
    if isinstance(first, Call):
        return _GIVE_DATES.get(first.function, "")
    shown = _format_at(edit, sheet, first)
    return shown if shown and meaning(shown).shows is Shows.DATE else ""


def _is_number(item: object) -> bool:
    return isinstance(item, str) and item[0].isdecimal()


def _is_number_cell(edit: Edit, sheet: str, item: object) -> bool:
    shown = _format_at(edit, sheet, item)
    return bool(shown) and meaning(shown).shows is Shows.NUMBER


def _format_at(edit: Edit, sheet: str, item: object) -> str:
    """Nothing, unless the item names one cell that is filled."""
    if not isinstance(item, Reference) or item.is_range:
        return ""
    document = edit.document
    owner = next((name for name in document.worksheets if item.is_on(name, sheet)), sheet)
    cell = document.sheet(owner).cell(item.area.first)
    return document.styles.number_format(cell.style) if cell and not cell.is_empty else ""
