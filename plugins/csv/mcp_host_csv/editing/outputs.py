"""Writing a file: beside its destination, parsed back, hashed, and only then renamed."""

import csv
import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NotRequired, TextIO

from typing_extensions import TypedDict

from mcp_host import Context, ToolError, tabular
from mcp_host_csv.editing.formulas import FormulaGuard
from mcp_host_csv.inputs import SUFFIXES, Input, Inputs


class Written(TypedDict):
    output_file: str
    file_written: bool
    sha256: NotRequired[str]
    warnings: list[str]


class Counted(Written):
    row_count: int


@dataclass
class Output:
    """A file in the making. In a dry run it has no draft, and its text goes nowhere."""

    inputs: Inputs
    context: Context
    name: str
    draft: Path | None
    sha256: str = ""
    warnings: list[str] = field(default_factory=list)

    @contextmanager
    def text(self, encoding: tabular.Encoding) -> Iterator[TextIO]:
        """Strictly encoded, so that a dry run refuses what the real one would."""
        try:
            with open(self.draft or os.devnull, "w", encoding=encoding.codec, newline="") as stream:
                stream.write(encoding.bom)
                yield stream
        except UnicodeEncodeError as error:
            raise ToolError(
                f'"{error.object[error.start]}" cannot be written in {encoding.name}, '
                "the file's encoding. Nothing was written. Use another character, or first "
                "make a UTF-8 copy with query_csv and output_file."
            ) from None

    def verify(self, layout: tabular.Layout, rows: int, malformed: int = 0) -> None:
        """Parse the draft as `layout` says, and take its hash if it has the expected rows."""
        if self.draft is None:
            return
        self.inputs.check_size(self.name, self.draft)
        if rows > layout.limits.max_rows:
            raise layout.limits.refusal(f"{self.name} would have {rows:,} rows", "max_rows")
        found = broken = 0
        progress = partial(self.context.progress, message=f"Checking {self.name}")
        for batch in tabular.batches(replace(layout, path=self.draft), progress):
            found += len(batch.rows)
            broken += len(batch.malformed)
        if (found, broken) != (rows, malformed):
            raise ToolError(
                f"{self.name} was not written: it read back as {found:,} rows "
                f"({broken:,} malformed), not {rows:,} ({malformed:,}). "
                "If the source has an unclosed quote, fix that first."
            )
        with self.draft.open("rb") as stream:
            self.sha256 = hashlib.file_digest(stream, "sha256").hexdigest()

    def table(
        self,
        names: Sequence[str],
        chunks: Iterable[Sequence[Sequence[str]]],
        guard: FormulaGuard,
        columns: Sequence[tabular.Column],
        like: Input | None = None,
    ) -> int:
        """Write a new UTF-8 file with cells from `columns`, and return its number of rows."""
        assert self.draft
        commas = [column.name for column in columns if _has_decimal_commas(column)]
        # Under any other delimiter, a later reader could take 1.234 for a fraction.
        european = like and (commas or like.layout.dialect.delimiter == ";")
        delimiter = "\t" if self.name.lower().endswith(".tsv") else ";" if european else ","
        if commas and delimiter != ";":
            self.warnings.append(
                f'"{commas[0]}" has decimal commas in {self.name} too. To read that column, '
                'pass options.decimal_separator=",".'
            )
        count = 0
        # Whoever had a mark or a legacy encoding likely uses Excel, which needs the mark.
        marked = like and (like.layout.encoding.bom or like.layout.encoding.codec != "utf-8")
        with self.text(tabular.Encoding("utf-8", "utf-8", "\ufeff" if marked else "")) as stream:
            lines = _LineEnds(stream, like.layout.newline if like else "\n")
            plain = csv.writer(lines, delimiter=delimiter)
            quoted = csv.writer(lines, delimiter=delimiter, quoting=csv.QUOTE_ALL)
            # A single column has no delimiter to show, so one in a cell would be taken for it.
            plain = plain if len(names) > 1 else quoted
            plain.writerow(names)
            for chunk in chunks:
                guard.count_copied(chunk)
                count += len(chunk)
                for row in chunk:  # without quotes, a row of empty cells would be a blank line
                    (plain if row[0].strip() or "".join(row).strip() else quoted).writerow(row)
        exact_options = tabular.Options(
            encoding="utf-8", delimiter=delimiter, escapechar="", trim_spaces=False, skip_rows=0
        )
        self.verify(tabular.detect(self.draft, exact_options, self.inputs.limits), count)
        return count

    def result(self, *warnings: Iterable[str]) -> Written:
        every = [warning for group in (*warnings, self.warnings) for warning in group]
        written = Written(
            output_file=self.name,
            file_written=bool(self.draft),
            warnings=list(dict.fromkeys(every)),
        )
        if self.draft:
            written["sha256"] = self.sha256
        return written


@dataclass
class _LineEnds:
    """csv quotes only the line ends that it writes itself, so it writes CRLF and this converts."""

    stream: TextIO
    newline: str

    def write(self, line: str) -> None:
        self.stream.write(line[:-2] + self.newline)


@contextmanager
def output(
    inputs: Inputs, context: Context, path: str, *, overwrite: bool, dry_run: bool = False
) -> Iterator[Output]:
    """Hold the destination's lock for the block. Read the source inside it: it may be the same."""
    workspace = inputs.host.workspace
    real = workspace.destination(path, overwrite=overwrite or dry_run)
    if real.suffix.lower() not in SUFFIXES:
        raise ToolError(f'output_file must end in .csv or .tsv; "{path}" does not.')
    name = workspace.display(real)
    if dry_run:
        out = Output(inputs, context, name, None)
        if real.exists() and not overwrite:
            out.warnings.append(f"{name} exists, so writing will need overwrite=true.")
        yield out
    else:
        with workspace.write(path, overwrite=overwrite) as draft:
            yield Output(inputs, context, name, draft)


def default_name(inputs: Inputs, path: str, ending: str) -> str:
    file = inputs.file(path)
    return f"output/{file.stem}-{ending}{file.suffix}"


def _has_decimal_commas(column: tabular.Column) -> bool:
    numbers = column.notation
    return (
        isinstance(numbers, tabular.Numbers) and numbers.marked and numbers.decimal_separator == ","
    )
