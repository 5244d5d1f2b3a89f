"""Keeping text from being run as a formula when the file is opened in a spreadsheet."""

from typing import Literal

from mcp_host import ToolError
from mcp_host.tabular import Numbers, is_formula

Policy = Literal["escape", "reject", "preserve"]


class FormulaGuard:
    """Applies the policy to each cell that a call supplies or changes."""

    def __init__(self, policy: Policy = "escape") -> None:
        self._policy = policy
        self._escaped = 0
        self._negative_in = ""

    def protect(self, text: str, column: str, *, numeric: bool = False) -> str:
        """The text to write. With `numeric`, a signed number is safe as it is."""
        if self._policy == "preserve" or not is_formula(text):
            return text
        is_number = any(Numbers(point, _unit(text)).parse(text) is not None for point in ".,")
        if is_number and numeric and text[0] not in "\t\r":
            return text
        if self._policy == "reject":
            raise ToolError(
                f'{text[:60]!r} in "{column}" would be run as a formula by a spreadsheet. Nothing '
                f"was written. {_how_to_keep(column) if is_number else _HOW_TO_ALLOW}"
            )
        self._escaped += 1
        self._negative_in = column if is_number else self._negative_in
        return f"'{text}"

    def warnings(self) -> list[str]:
        warnings = []
        if self._escaped:
            way_out = _how_to_keep(self._negative_in) if self._negative_in else _HOW_TO_ALLOW
            warnings.append(
                f"{self._escaped:,} cell(s) got a leading apostrophe, so that a spreadsheet will "
                f"not run them as formulas. {way_out}"
            )
        return warnings


_HOW_TO_ALLOW = 'spreadsheet_formula_policy="preserve" writes them as given.'


def _how_to_keep(column: str) -> str:
    return (
        "To keep a signed number, pass it as a JSON number "
        f'or pass column_types={{"{column}": "decimal"}}.'
    )


def _unit(text: str) -> str:
    return next((character for character in text if character in "$€£%"), "")
