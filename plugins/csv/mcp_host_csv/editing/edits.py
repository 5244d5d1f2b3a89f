"""What every edit does around its changes: choose the output, open the table, keep the totals."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mcp_host import Context, ToolError, tabular
from mcp_host_csv.editing.converting import Converter
from mcp_host_csv.editing.labels import LabelKeeper
from mcp_host_csv.editing.notations import Respelling
from mcp_host_csv.editing.outputs import Output, Written, output
from mcp_host_csv.editing.patching import Patcher, check_no_formulas
from mcp_host_csv.editing.rewriting import Change, Editor, Rewriter
from mcp_host_csv.editing.values import ValueFormatter
from mcp_host_csv.filters import Filter, labels_in
from mcp_host_csv.inputs import Input, Inputs

_WORKBOOKS = ("xlsm", "xlsb", "xls", "ods")


@dataclass(frozen=True)
class EditRequest:
    path: str
    ending: str
    """What the default output's name ends in, such as "updated"."""
    output_file: str | None
    dry_run: bool
    overwrite: bool
    policy: tabular.Policy
    options: tabular.Options
    match: Sequence[Filter] = ()


@dataclass
class Edit:
    source: Input
    out: Output
    formatter: ValueFormatter
    patcher: tabular.TableEditor | None
    """Where the source is a workbook, of which only this table's cells change."""
    _scratch: Path
    _touched: set[int] = field(default_factory=set)
    """The columns with changed cells; all of them once a row comes or goes."""

    def apply(
        self,
        edit: Editor | None = None,
        *,
        names: Mapping[int, str] | None = None,
        appended: Sequence[list[str]] = (),
        trim: bool = False,
        respelt: Mapping[int, Respelling] | None = None,
        spares_formulas: bool = False,
    ) -> int:
        """Write the edited table, and return its number of rows."""
        every_column = range(len(self.source.layout.columns))

        labels = LabelKeeper(self.source.layout.filled_down)

        def noting(start: int, block: tabular.TextBlock) -> Mapping[int, Change]:
            changes = labels.with_labels(edit(start, block), block) if edit else {}
            for change in changes.values() if self.source.table.totals else ():
                self._touched.update(every_column if change is None else change)
            return changes

        if appended:
            self._touched.update(every_column)
        source, out, respelt = self.source, self.out, respelt or {}
        writer: Rewriter | Patcher | Converter
        if self.patcher:
            writer = Patcher(source, out, self.patcher, respelt, spares_formulas=spares_formulas)
        elif _keeps_format(source, out):
            writer = Rewriter(source, out, trim)
        else:
            writer = Converter(source, out, self._scratch, respelt)
        count = writer.rewrite(noting, names or {}, appended)
        self.source.table.check_unchanged()
        return count

    def result(self, notices: Iterable[tabular.Notice | str] = ()) -> Written:
        source, formatter = self.source, self.formatter
        is_copied = self.patcher or _keeps_format(source, self.out)
        about_input = [*(source.table.warnings if is_copied else source.shown_notices()), *notices]
        about_input = [n for n in about_input if getattr(n, "code", "") != "totals"]
        own = [*self._totals_notices(), *formatter.warnings, *formatter.guard.notices()]
        return self.out.result(about_input, own)

    def _totals_notices(self) -> Iterator[tabular.Notice]:
        table = self.source.table
        origin = table.layout.origin
        computed = origin.sum_rows if origin and self.patcher else ()
        totals = [one for one in table.totals if table.layout.source_line(one.line) not in computed]
        if not totals:
            return
        places = ", ".join(table.layout.place(total.line) for total in totals[:5])
        fact = f"{len(totals):,} row(s) of totals ({places} of the source) were left in place"
        additive = tabular.Numbers | tabular.Times
        if any(isinstance(table.columns[at].notation, additive) for at in self._touched):
            advice = "Update it or delete it."
            yield tabular.Notice("stale_totals", f"{fact}, and may now be stale", advice)
        else:
            yield tabular.Notice("totals", fact)


@contextmanager
def editing(
    inputs: Inputs, context: Context, request: EditRequest, *, appends: bool = False
) -> Iterator[Edit]:
    found = inputs.tables(context).find(request.path)[0]
    if found.is_match:
        raise ToolError(
            f'"{request.path}" is a pattern, and an edit takes one table. Name one file, or first '
            "save the stack with query_csv and output_file."
        )
    editor = tabular.TableEditor(inputs.host, found, inputs.tables(context).limits)
    own_suffix = _own_suffix(found) if editor.edits_in_place else ""
    name = request.output_file or _default_name(found, request.ending, own_suffix)
    is_patched = bool(own_suffix) and Path(name).suffix.lower() in (
        own_suffix,
        found.path.suffix.lower(),
    )
    is_whole = found.is_text_file or (is_patched and found.path == found.file)
    if not is_whole and inputs.host.workspace.resolve(name) == found.file:
        raise ToolError(
            f"An edit cannot replace {found.file.name}, which would lose all but this table, such "
            "as other sheets and styles. Name a new output_file."
        )
    writing = output(
        inputs,
        context,
        name,
        overwrite=request.overwrite,
        policy=request.policy,
        dry_run=request.dry_run,
        kept_format=found.format if is_patched else "",
    )
    with writing as out, inputs.host.cache.scratch() as scratch:
        source = inputs.open(
            request.path, request.options, context, labels=labels_in(request.match)
        )
        if not source.layout.columns:
            raise ToolError(f"{source.name} is empty. Start it with create_csv.")
        is_copied = _keeps_format(source, out)
        if is_copied and source.layout.positions is not None:
            raise ToolError(
                f"{source.name} has other cells beside this table, which an edit of its lines "
                "would harm. First save the table alone, with query_csv and output_file."
            )
        if source.layout.origin and not is_patched:
            check_no_formulas(source, editor)
        uses = {} if is_copied or is_patched else source.table.using_all(tabular.Use.SHOW)
        shape = partial(_shape, appends=appends)
        tabular.ask_unless_settled([(source.table, uses)], shape)
        formatter = ValueFormatter.of(source, out.guard(writes_text=is_copied))
        yield Edit(source, out, formatter, editor if is_patched else None, scratch)


def _shape(tables: Sequence[tabular.Table], *, appends: bool) -> object:
    """What every edit rests on. Its filters look into the other doubts."""
    [table] = tables
    end = table.source_line(table.row_count - 1) if appends and table.row_count else 0
    return table.layout.encoding.codec, table.layout.columns, table.layout.first_line, end


def _keeps_format(source: Input, out: Output) -> bool:
    file, wanted = source.table.sources[0], out.format
    if file.format != "csv" or wanted.delimiter is None:
        return False
    suffix = file.path.suffix.lower().removeprefix(".")
    delimiter = source.layout.dialect.delimiter
    return (
        suffix == wanted.suffix
        or delimiter == wanted.delimiter
        or (wanted.suffix == "csv" and delimiter != "\t")
    )


def _own_suffix(source: tabular.Source) -> str:
    """A workbook with macros opens only under its own."""
    return ".xlsm" if source.path.suffix.lower() == ".xlsm" else f".{source.format}"


def _default_name(source: tabular.Source, ending: str, own_suffix: str) -> str:
    """In the source's format where that can be written."""
    stem, suffix = source.path.stem, source.path.suffix
    if own_suffix:
        return f"output/{stem}-{ending}{own_suffix}"
    if source.part:
        stem += "-" + re.sub(r"\W+", "-", source.part).strip("-")
    if source.format != "csv":
        suffix = ".xlsx" if source.format in _WORKBOOKS else f".{source.format}"
    try:
        if (tabular.OutputFormat.of(f"table{suffix}").delimiter is None) == (
            source.format == "csv"
        ):
            suffix = ".csv"
    except ToolError:
        suffix = ".csv"
    return f"output/{stem}-{ending}{suffix}"
