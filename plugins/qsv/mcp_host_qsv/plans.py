"""Checking a call before anything runs, and listing the files that it will read and write."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from mcp_host import FileIdentity, ToolError, tabular
from mcp_host_qsv import embedded, formats, habits, policy
from mcp_host_qsv.binary import Binary
from mcp_host_qsv.calls import Call, bind, listed
from mcp_host_qsv.conversions import CONVERTED, Source, harmless
from mcp_host_qsv.folders import Folders
from mcp_host_qsv.geocoding import index_folder, reach_of_geocode
from mcp_host_qsv.processes import Reach
from mcp_host_qsv.settings import Settings
from mcp_host_qsv.steps import PREVIOUS, Input, Request, Step, refuse_input
from mcp_host_qsv.tables import reading_options

_URL = re.compile(r"(https?|ckan|dathere)://")
_DESTINATIONS = ("outdir", "xlsx", "ods", "sqlite", "parquet", "datapackage", "destination")
_SQL_READERS = {"parquet": "read_parquet", "ipc": "read_ipc"}
_SCRIPT_SUFFIXES = (".lua", ".luau", ".py")
_AS_THEY_ARE = {"dry_run": "true|false", "valid_output": "-", "index_file": r"\d+"}
_LARGEST_TEXT = 16 << 20
_LONGEST_ARGUMENT = 8000


def plan(request: Request, binary: Binary, folders: Folders, settings: Settings) -> Step:
    command, *subcommand = request.command.split() or [""]
    policy.refuse_interactive(command)
    usage, given = binary.usage(command), dict(request.values)
    if subcommand:
        given["subcommand"] = " ".join(subcommand)
    implied = {}
    if command == "sqlp" and request.input_file is None:
        implied = {"input": "SKIP_INPUT"}
    elif command in ("to", "split", "partition") and request.output_file:
        implied = dict.fromkeys(_DESTINATIONS, request.output_file)
    call = bind(usage, given, request.input_file, implied)
    if call.has("output"):
        raise ToolError('Pass the file to write as output_file, not as "output".')
    if request.output_file and any(call.text(name) == request.output_file for name in implied):
        request = replace(request, output_file=None)
    if command == "extsort" and call.has("select"):
        call = habits.as_sort(call, binary.usage("sort"))
    return _Planner(request, call, binary, folders, settings).step


class _Planner:
    def __init__(
        self, request: Request, call: Call, binary: Binary, folders: Folders, settings: Settings
    ) -> None:
        self._request, self._call, self._binary = request, call, binary
        self._folders, self._settings = folders, settings
        self._reading = habits.reading(call)
        formats.imply(call, request.output_file)
        habits.adjust(call)
        needs = policy.permit(call, binary.version, settings)
        changes_things = needs & {"code", "unreviewed"} or call.label in (
            "to postgres",
            "fetchpost",
        )
        if changes_things and not folders.workspace.writable:
            raise ToolError(
                f"qsv {call.label} is refused: the server was started with --read-only."
            )
        asked = replace(call, values=dict(call.values))
        self._options = self._reading_options()
        self.step = Step(call, asked, formats.suffix(call))
        # By its statistics, frequency would call "a" and "A" all unique even with ignore_case.
        folds = call.command == "frequency" and call.has("ignore_case")
        self.step.reach = Reach("network" in needs, "code" in needs, statistics=not folds)
        for positional in call.form.positionals:
            if positional.is_input:
                self._stage_inputs(positional.name, positional.repeats)
        for name in asked.values:
            if role := policy.role_of(call, name):
                call.values[name] = self._staged(role, name, call.text(name))
        if call.command == "sqlp":
            self._name_tables()
        if call.command == "geocode":
            self.step.reach = reach_of_geocode(binary.version, settings)
            call.values["cache_dir"] = str(index_folder(settings))
        if request.output_file:
            self.step.destination = self._destination(request.output_file)
            self.step.suffix = formats.fitted(call, self.step.destination)

    def _reading_options(self) -> tabular.Options:
        """Flags about the input's form are for the one reader that all plugins share."""
        call, given = self._call, dict(self._request.read_options)
        if self._reading in ("cells", "values"):
            if call.has("delimiter"):
                given["delimiter"] = call.values.pop("delimiter")
            if call.values.pop("decimal_comma", None) is not None:
                given["decimal_separator"] = ","
            if call.has("rnull_values"):
                given["null_values"] = call.text("rnull_values").split(",")
                del call.values["rnull_values"]
        options = reading_options(given)
        if not habits.is_headed(call):
            return replace(options, header_mode="none", column_names=None)
        return options

    def _stage_inputs(self, name: str, repeats: bool) -> None:
        staged = []
        for text in listed(self._call.values[name]):
            if text == PREVIOUS:
                staged.append(self._input(None))
            elif _URL.match(text) and self._call.command in habits.TAKES_URLS:
                staged.append(self._remote(text))
            elif repeats and (self._call.command, text) != ("sqlp", "SKIP_INPUT"):
                staged += map(self._input, self._folders.sources(text, self._request.sheet))
            elif not repeats:
                staged.append(self._input(self._folders.source(text, self._request.sheet)))
        if len(staged) > 1 and not repeats:
            raise ToolError(f'qsv {self._call.label} takes one file as "{name}".')
        self._call.values[name] = staged
        own = name.replace("input_", "delimiter_")  # as diff has for each side
        if own != name and (delimiter := self._call.values.pop(own, None)):
            last = self.step.inputs[-1]
            last.options = replace(last.options, delimiter=str(delimiter))

    def _input(self, source: Source | None) -> str:
        reading, suffix = self._reading, ".csv"
        if source and reading == "text" and source.suffix in CONVERTED:
            reading = "cells"
        if source and reading == "bytes":
            suffix = harmless(f"x{source.suffix}")[1:]
        # `cat` and `to` name things after the file and its folder.
        folder = f"in{len(self.step.inputs)}/{harmless(source.file.parent.name) if source else '_'}"
        name = f"{folder}/{source.stem if source else self._request.stem}{suffix}"
        self.step.inputs.append(
            Input(source, [name], reading, self._options, habits.is_headed(self._call))
        )
        if source:
            self.step.files_read.append(source.file)
        for extension in (".shx", ".dbf") if source and suffix == ".shp" else ():
            sibling = self._file(str(self.step.files_read[0].with_suffix(extension)))
            self.step.copies[name.removesuffix(suffix) + extension] = sibling
        return name

    def _name_tables(self) -> None:
        """Each input is a table under its number, and under its name if no other has that."""
        inputs = self.step.inputs
        stems = [Path(each.names[0]).stem for each in inputs]
        for number, (each, stem) in enumerate(zip(inputs, stems, strict=True), 1):
            is_unique = stems.count(stem) == 1 and not stem.startswith(embedded.TABLE)
            each.names = [f"{embedded.TABLE}{number}.csv", *each.names * is_unique]
        self._call.values["input"] = [n for each in inputs for n in each.names] or ["SKIP_INPUT"]

    def _staged(self, role: policy.Role, name: str, text: str) -> str:
        if role == "plain" or re.fullmatch(_AS_THEY_ARE.get(name, "(?!)"), text, re.IGNORECASE):
            return text
        stagers: dict[policy.Role, Callable[[str], str]] = {
            "tables": lambda t: ",".join(
                self._input(self._folders.source(p)) for p in t.split(",")
            ),
            "read": self._copy,
            "write": self._write,
            "folder": lambda t: self._write(t, is_folder=True),
            "name": lambda t: _file_name(name, t),
            "name_template": lambda t: embedded.flatten_name(self._template(t)),
            "sql": self._sql,
            "sql_expression": lambda t: embedded.swap_in_sql(t, self._no_table),
            "template": self._template,
            "template_file": lambda t: self._text(".tpl", self._template(self._read(t))),
            "json_schema": self._schema,
            "script": self._script,
            "stats_options": self._stats_options,
        }
        if role not in stagers:
            raise ToolError(f'"{name}" is chosen by the server. Leave it out.')
        return stagers[role](text)

    def _file(self, text: str) -> Path:
        self.step.files_read.append(self._folders.file(text))
        return self.step.files_read[-1]

    def _read(self, text: str) -> str:
        file = self._file(text)
        if file.stat().st_size > _LARGEST_TEXT:
            raise ToolError(f'"{text}" is over 16 MiB, too large for a script or a schema.')
        try:
            return file.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise ToolError(f'"{text}" is not UTF-8 text. Save it as UTF-8.') from None

    def _copy(self, text: str) -> str:
        file = self._file(text)
        name = f"file{len(self.step.copies)}{re.sub(r'[^.A-Za-z0-9]', '', file.suffix)}"
        self.step.copies[name] = file
        return name

    def _text(self, suffix: str, content: str) -> str:
        name = f"text{len(self.step.texts)}{suffix}"
        self.step.texts[name] = content
        return name

    def _remote(self, url: str) -> str:
        policy.require(["network"], f'Reading "{url}"', self._settings)
        self.step.reach = replace(self.step.reach, network=True)
        return url

    def _lookup(self, text: str) -> str:
        if _URL.match(text):
            return self._remote(text)
        name = f"lookup{len(self.step.inputs)}.csv"
        source = self._folders.source(text)
        self.step.inputs.append(Input(source, [name], "cells", tabular.Options()))
        self.step.files_read.append(source.file)
        return name

    def _template(self, text: str) -> str:
        return embedded.swap_in_template(text, self._lookup)

    def _schema(self, text: str) -> str:
        if _URL.match(text):
            return self._remote(text)
        return self._text(".json", embedded.swap_in_schema(self._read(text), self._lookup))

    def _script(self, text: str) -> str:
        if text.startswith("file:") or text.lower().endswith(_SCRIPT_SUFFIXES):
            return f"file:{self._copy(text.removeprefix('file:'))}"
        return text

    def _sql(self, text: str) -> str:
        as_file = False
        if text.strip().lower().endswith(".sql"):
            statements = embedded.statements(self._read(text.strip()))
            text = ";\n".join(statements)
            as_file = len(statements) != 1 or len(text) > _LONGEST_ARGUMENT
        sql = embedded.number_tables(embedded.swap_in_sql(text, self._table))
        return self._text(".sql", sql) if as_file or sql.lower().endswith(".sql") else sql

    def _table(self, form: str, path: str) -> str:
        if form in _SQL_READERS:
            return f"{_SQL_READERS[form]}('{self._copy(path)}')"
        self._input(self._folders.source(path, self._request.sheet))
        return f" _t_{len(self.step.inputs)} "

    def _no_table(self, form: str, _path: str) -> str:
        raise ToolError(f"A join's filter cannot use read_{form}. Join that file in another step.")

    def _stats_options(self, text: str) -> str:
        flags = [
            flag for flag in self._binary.usage("stats").flags.values() if flag.name != "output"
        ]
        allowed = {word for flag in flags for word in (flag.spelling, flag.short)}
        for word in text.removeprefix("file:").split():
            is_path = text.startswith("file:") or re.search(r"[/\\]|\.\.", word)
            if is_path or (re.match(r"-\D", word) and word.partition("=")[0] not in allowed):
                raise ToolError(f'"stats_options" takes options of stats, not "{word}".')
        return text

    def _write(self, text: str, *, is_folder: bool = False) -> str:
        workspace, anchored = self._folders.workspace, self._folders.anchor(text)
        if is_folder:
            if text.lower().endswith(".parquet"):
                raise ToolError(
                    "This writes a folder. For one Parquet file, give sqlp that output_file."
                )
            real = workspace.resolve(anchored)
            workspace.destination(real / "_", overwrite=True)
            if real.exists():
                workspace.folder(real)
        else:
            real = self._destination(text)
        name = f"out{len(self.step.writes)}/{harmless(real.name)}"
        self.step.writes[name] = real
        if self._call.label == "to sqlite" and not self._call.has("dump") and real.is_file():
            if os.path.exists(f"{real}-wal") or os.path.exists(f"{real}-journal"):
                raise ToolError(f'"{text}" is open in another program. Close it there first.')
            self.step.copies[name] = real
            self.step.updated[real] = FileIdentity.of(real)
        return name

    def _destination(self, text: str) -> Path:
        workspace, anchored = self._folders.workspace, self._folders.anchor(text)
        refuse_input(workspace.resolve(anchored), self.step.files_read)
        return workspace.destination(anchored, overwrite=self._request.overwrite)


def _file_name(option: str, text: str) -> str:
    if re.search(r"[/\\:]", text):
        raise ToolError(f'"{option}" is part of a file\'s name and cannot hold a path: "{text}".')
    return text
