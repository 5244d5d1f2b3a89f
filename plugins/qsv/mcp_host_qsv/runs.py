"""Running one checked step in a scratch folder."""

import csv
import json
import os
import re
import shutil
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from mcp_host import Cache, Context, ToolError, tabular
from mcp_host_qsv import cautions, embedded, formats, habits
from mcp_host_qsv.binary import Binary
from mcp_host_qsv.conversions import Conversions, Source
from mcp_host_qsv.processes import Exit, read_messages
from mcp_host_qsv.settings import Settings
from mcp_host_qsv.steps import Input, Step
from mcp_host_qsv.tables import Field, Prepared, Tables

_THROUGH_STDOUT = (".csv", ".txt", ".json", ".jsonl")
_COUNTED_BYTES = 4 << 20
_MOST_WARNINGS_IN_ERROR = 5
_SHAPE = re.compile(r"\(([\d_,]+), \d+\)$")


@dataclass
class Outcome:
    output: Path
    exit_code: int
    messages: str
    row_count: int | None
    warnings: list[str]
    fields: list[Field]
    """The columns whose cells are still spelt as in the user's files."""
    byproducts: list[Path] = field(default_factory=list)
    cached: bool = False


@dataclass
class Run:
    step: Step
    folder: Path
    previous: Outcome | None
    binary: Binary
    cache: Cache
    settings: Settings
    context: Context
    counts: Counter[str]
    """Hits and misses of remembered statistics."""

    def finish(self) -> Outcome:
        call = self.step.call
        tables = [self._stage(each) for each in self.step.inputs]
        self._stage_others()
        warnings = self._fit_to_columns(tables) + self._about_empty_keys()
        habits.skip_empty_keys(call)
        if call.command == "slice":
            habits.count_from_end(call, lambda: self._rows_of_input(tables[0]))
        output = self.folder / f"output{self.step.suffix}"
        by_name = self.step.suffix not in _THROUGH_STDOUT and formats.writes_by_name(call)
        if by_name or call.has("join_inputs"):  # whose statistics would go to a temporary file
            call.values["output"] = output.name
        misses = self.counts["misses"]
        try:
            remembered = self._remembered(tables, output)
            ended = remembered or self._launch(output)
        except ToolError as error:
            # qsv says that it cannot sum a text, but not which cell made the column one.
            raise ToolError("\n".join([str(error), *warnings[:_MOST_WARNINGS_IN_ERROR]])) from None
        first = self.folder / self.step.inputs[0].names[0] if self.step.inputs else None
        habits.mend(call, output, first, ended.messages)
        row_count = self._row_count(output, ended.messages, tables)
        return Outcome(
            output,
            ended.code,
            ended.messages,
            row_count,
            warnings,
            self._fields_left(tables, output),
            [file for file in self._beside_input(habits.BYPRODUCTS) if file.suffix != ".idx"],
            cached=remembered is not None and misses == self.counts["misses"],
        )

    def _fields_left(self, tables: list[Prepared | None], output: Path) -> list[Field]:
        call = self.step.call
        fields = [field for table in tables if table for field in table.fields]
        if habits.reading(call) == "values":
            return [field for field in fields if field.doubt]
        fields += self.previous.fields if self.previous else []
        if call.command in ("rename", "safenames") and output.suffix == ".csv":
            before = _header(self.folder / self.step.inputs[0].names[0])
            names = dict(zip(before, _header(output), strict=False))
            return [replace(field, name=names.get(field.name, field.name)) for field in fields]
        return fields

    def _stage(self, each: Input) -> Prepared | None:
        places = [self.folder / name for name in each.names]
        places[0].parent.mkdir(parents=True, exist_ok=True)
        if each.source and each.reading in ("bytes", "text"):
            self._stage_raw(each.source, each.reading, places[0])
            return None
        zoned = self.step.call.command == "datefmt"  # which would apply input_tz to a bare time
        tables = Tables(self.binary, self.cache, self.settings, self.context, each.headed, zoned)
        if each.source:
            table = tables.prepare(each.source, each.options, typed=each.reading == "values")
        else:
            table = self._previous_table(each, tables)
        for place in places:
            table.lend(place)
        return table

    def _stage_raw(self, source: Source, reading: habits.Reading, place: Path) -> None:
        call = self.step.call
        shutil.copyfile(source.file, place)
        if call.command == "excel" and call.has("sheet"):
            chosen = replace(source, sheet=call.text("sheet"))
            call.values["sheet"] = Conversions(self.binary, self.cache, self.context).sheet(chosen)[
                0
            ]
        if reading == "text" and not call.has("delimiter") and not call.command.startswith("ext"):
            call.values["delimiter"] = tabular.detect(source.file).dialect.delimiter

    def _previous_table(self, each: Input, tables: Tables) -> Prepared:
        """What qsv wrote is plain already, so it is read again only where types matter."""
        assert self.previous is not None
        output, fields = self.previous.output, self.previous.fields
        is_plain = not any(field.rewritten or field.notes for field in fields)
        if each.reading != "values" or (is_plain and self.step.call.command not in habits.POLARS):
            return Prepared(output, [], self.previous.row_count, [])
        return tables.reread(output, each.options, fields, self.folder / "reread")

    def _stage_others(self) -> None:
        for name in self.step.writes:
            (self.folder / name).parent.mkdir()
        for name, file in self.step.copies.items():
            shutil.copyfile(file, self.folder / name)
        for name, text in self.step.texts.items():
            (self.folder / name).write_text(text, encoding="utf-8", errors="replace", newline="")

    def _fit_to_columns(self, tables: list[Prepared | None]) -> list[str]:
        """Do what needs the inputs' columns, and return what the caller should be told."""
        call, warnings = self.step.call, []
        read = [
            (each, table) for each, table in zip(self.step.inputs, tables, strict=True) if table
        ]
        for each, table in read:
            notes = list(table.warnings)
            if each.reading == "values":
                notes += cautions.about_values(self.step, table.fields)
            about = f"{each.source.file.name}: " if each.source and len(read) > 1 else ""
            warnings += [note if note.startswith(about[:-2]) else about + note for note in notes]
        if call.command in habits.POLARS and habits.reading(call) == "values":
            schemas = habits.polars_schemas(call, [table.fields for _, table in read])
            for (each, _), schema in zip(read, schemas, strict=True):
                for name in each.names:
                    (self.folder / f"{name}.pschema.json").write_text(schema)
        headers = [_header(table.file) for _, table in read if habits.is_headed(call)]
        before = dict(call.values)
        warnings += habits.select_by_position(call, headers[: 1 + call.has("columns2")])
        self.step.asked.values |= {n: v for n, v in call.values.items() if v != before[n]}
        if call.command == "diff":
            warnings += cautions.about_diff(call, *(table.file for _, table in read))
        first = read[0][1] if read else Prepared(self.folder, [], None, [])
        return warnings + cautions.about_call(call, headers, first.fields, first.row_count)

    def _about_empty_keys(self) -> list[str]:
        """A full join keeps both sides, so no filter can stop empty keys from matching."""
        call = self.step.call
        if call.command != "joinp" or not call.has("full") or call.has("nulls"):
            return []
        for each, keys in zip(self.step.inputs, ("columns1", "columns2"), strict=True):
            header = _header(self.folder / each.names[0])
            places = [
                str(at) for at, name in enumerate(header, 1) if name in call.text(keys).split(",")
            ]
            words = ["search", "--quick", f"--select={','.join(places)}", "^$", each.names[0]]
            if self.binary.run(words, self.folder, self.context).code:
                return []
        return [
            'Both files have empty keys, which may have matched each other. "join" ignores them.'
        ]

    def _rows_of_input(self, table: Prepared | None) -> int:
        if table and table.row_count is not None and not self.step.call.has("no_headers"):
            return table.row_count
        flags = ["--no-headers"] * self.step.call.has("no_headers")
        flags += ["--no-polars"] * ("no_polars" in self.binary.usage("count").flags)
        words = ["count", *flags, "--", self.step.inputs[0].names[0]]
        ended = self.binary.run(words, self.folder, self.context)
        if ended.code:
            raise ToolError(f"The rows cannot be counted: {self._in_callers_terms(ended.messages)}")
        return int(ended.stdout.read_bytes())

    def _remembered(self, tables: list[Prepared | None], output: Path) -> Exit | None:
        """Statistics from the cache. A table's folder is named for its source's identity."""
        call = self.step.call
        if call.command not in habits.REMEMBERED or self.previous or call.has("force", "bivariate"):
            return None

        def build(folder: Path) -> None:
            self.counts["misses"] += 1
            ended = self._launch(output)
            output.replace(folder / "output")
            (folder / "messages").write_text(ended.messages, encoding="utf-8")

        self.counts["requests"] += 1
        files = [str(table.file) for table in tables if table]
        key = json.dumps([1, self.binary.identity, files, call.words()])
        folder = self.cache.entry("qsv.statistics", None, build, key=key)
        shutil.copyfile(folder / "output", output)
        return Exit(0, output, (folder / "messages").read_text(encoding="utf-8"))

    def _launch(self, output: Path) -> Exit:
        call = self.step.call
        ended = self.binary.run(call.words(), self.folder, self.context, self.step.reach)
        messages = self._in_callers_terms(ended.messages)
        if not habits.is_answer(call, ended.code, messages):
            said = messages or self._in_callers_terms(read_messages(ended.stdout))
            raise ToolError(
                f"qsv {call.label} failed (exit code {ended.code}): {said}{self._columns(said)}"
            )
        if not output.exists():
            results = self._beside_input(habits.RESULT_FILES)
            is_printed = call.has("stdout") or not results
            (ended.stdout if is_printed else results[0]).replace(output)
        return Exit(ended.code, output, messages)

    def _columns(self, message: str) -> str:
        """The first input's columns, for a message about one that is not there."""
        if "Selector" not in message or self.step.inputs[0].reading == "bytes":
            return ""
        header = _header(self.folder / self.step.inputs[0].names[0])
        return f" Columns: {', '.join(header[:60])}."

    def _beside_input(self, patterns: dict[str, str]) -> list[Path]:
        pattern = patterns.get(self.step.call.command)
        if pattern is None or not self.step.inputs:
            return []
        first = self.folder / self.step.inputs[0].names[0]
        return sorted(file for file in first.parent.glob(pattern) if file != first)

    def _in_callers_terms(self, text: str) -> str:
        text = text.replace(f"{self.folder}{os.sep}", "").replace(embedded.TABLE, "_t_")
        for each in self.step.inputs:
            folder = each.names[-1].rpartition("/")[0]
            text = text.replace(f"{folder}/", "") if folder else text
        for name in self.step.writes:
            text = text.replace(name, name.partition("/")[2])
        return text

    def _row_count(self, output: Path, messages: str, tables: list[Prepared | None]) -> int | None:
        call = self.step.call
        if call.command in habits.POLARS and (shape := _SHAPE.search(messages)):
            return int(re.sub(r"\D", "", shape[1]))
        if call.command == "count":
            number = re.match(r"[\d,]+", read_messages(output))
            return int(number[0].replace(",", "")) if number else None
        if call.has("no_headers", "quick", "no_output") or call.command in ("behead", "fmt"):
            return None
        known = tables[0].row_count if tables and tables[0] else None
        if call.command in habits.KEEPS_ROWS and known is not None:
            return known
        if output.suffix not in (".csv", ".tsv") or output.stat().st_size > _COUNTED_BYTES:
            return None
        unquoted = output.read_bytes().split(b'"')[::2]
        return max(0, sum(part.count(b"\n") for part in unquoted) - 1)


def _header(file: Path) -> list[str]:
    with file.open(encoding="utf-8", errors="replace", newline="") as stream:
        return next(csv.reader(stream), [])
