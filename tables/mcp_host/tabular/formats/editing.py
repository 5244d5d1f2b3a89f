"""The optional way to edit a format: only a table's own cells change, and the rest stays."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcp_host.errors import ToolError
from mcp_host.tabular.formats import registry
from mcp_host.tabular.formats.drivers import Cell, Format, Value
from mcp_host.tabular.formats.references import Source
from mcp_host.tabular.options import Limits

if TYPE_CHECKING:
    from mcp_host.services import Host


@dataclass(kw_only=True)
class TableEdit:
    """Changes to one table of a sheet. Rows and columns are the sheet's own, before any change."""

    first: Cell
    last: Cell
    """The corners of its data, without the header and the totals below."""
    cells: dict[Cell, Value] = field(default_factory=dict)
    deleted_rows: list[int] = field(default_factory=list)
    appended_rows: list[dict[int, Value]] = field(default_factory=list)
    """Each one's values by column."""
    spares_formulas: bool = False
    """Those of `cells` that hold a formula stay as they are."""


@dataclass(frozen=True)
class EditReport:
    changed_cells: int
    written: list[dict[str, Any]]
    recomputed: list[dict[str, Any]]
    """Some of the cells that were set, and of those that followed: `cell`, `old` and `new`."""
    new_errors: list[str]
    warnings: list[str]


class EditableFormat(Format):
    """A format whose files hold more than a table's values. Both methods run in a worker."""

    def edit(
        self, path: Path, part: str, edit: TableEdit, target: Path, limits: Limits
    ) -> EditReport:
        """Optional. Write the whole file, changed, to `target`."""
        raise NotImplementedError

    def has_formulas(self, path: Path, part: str, first: Cell, last: Cell, limits: Limits) -> bool:
        """Whether an edited copy of these cells' values would hold stale results."""
        return False


@dataclass(frozen=True)
class TableEditor:
    """Edits a source through its format."""

    host: "Host"
    source: Source
    limits: Limits

    @property
    def edits_in_place(self) -> bool:
        driver = self._driver()
        return driver is not None and type(driver).edit is not EditableFormat.edit

    def edit(self, edit: TableEdit, target: Path) -> EditReport:
        report: EditReport = self._run("edit", edit, target)
        return report

    def has_formulas(self, first: Cell, last: Cell) -> bool:
        return self._driver() is not None and bool(self._run("has_formulas", first, last))

    def _driver(self) -> EditableFormat | None:
        if self.source.format == registry.TEXT:
            return None
        driver = registry.driver_for(self.source.format)
        return driver if isinstance(driver, EditableFormat) else None

    def _run(self, method: str, *arguments: object) -> Any:
        source, function = self.source, getattr(self._driver(), method)
        task = f"Editing {source.name}"
        return self.host.workers.run(
            function, source.path, source.part, *arguments, self.limits, task=task
        )


def check_not_open(file: Path) -> None:
    """A spreadsheet program that has a file open would save over our change, or lose its own."""
    marks = {f"~${file.name}": "Excel", f".~lock.{file.name}#": "LibreOffice"}
    for mark, program in marks.items():
        if file.exists() and file.with_name(mark).exists():
            raise ToolError(
                f"{file.name} is open in {program}, so it was not replaced. Close it there, or "
                f"name another output_file. If it is closed, delete the leftover file {mark}."
            )
