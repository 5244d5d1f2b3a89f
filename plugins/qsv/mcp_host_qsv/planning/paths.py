"""Checking every path in a call, and replacing it by a name inside the scratch folder."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from mcp_host import FileIdentity, ToolError, tabular
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.binary.usage import Positional
from mcp_host_qsv.commands import policy, traits
from mcp_host_qsv.commands.calls import as_list
from mcp_host_qsv.inputs.files import InputFile, safe_file_name
from mcp_host_qsv.inputs.folders import Folders
from mcp_host_qsv.inputs.references import References
from mcp_host_qsv.planning import embedded
from mcp_host_qsv.planning.steps import PREVIOUS, Input, Request, Step, refuse_input
from mcp_host_qsv.settings import Settings

_URL = re.compile(r"(https?|ckan|dathere)://")
_SQL_READERS = {"parquet": "read_parquet", "ipc": "read_ipc"}
_SCRIPT_SUFFIXES = (".lua", ".luau", ".py")
# Values of these options that are not paths.
_KEYWORDS = {"dry_run": "true|false", "valid_output": "-", "index_file": r"\d+"}
_MAX_TEXT_BYTES = 16 << 20
_MAX_ARGUMENT_LENGTH = 8000


@dataclass(frozen=True)
class PathMapper:
    """Records in `step` what stands behind each name that it hands out."""

    step: Step
    request: Request
    options: tabular.Options
    binary: Binary
    references: References
    settings: Settings

    @property
    def folders(self) -> Folders:
        return self.references.folders

    def map_arguments(self) -> None:
        call = self.step.call
        for positional in call.form.positionals:
            if positional.is_input:
                self._map_inputs(positional)
        for name in self.step.original.values:
            if role := policy.role_of(call, name):
                call.values[name] = self._map_value(role, name, call.text(name))
        if call.command == "sqlp":
            self._name_tables()

    def destination(self, text: str) -> Path:
        workspace = self.folders.workspace
        path = self.folders.from_working_dir(text)
        refuse_input(workspace.resolve(path), self.step.files_read)
        return workspace.destination(path, overwrite=self.request.overwrite)

    def _map_inputs(self, positional: Positional) -> None:
        call = self.step.call
        names = []
        for text in as_list(call.values[positional.name]):
            if text == PREVIOUS:
                names.append(self._previous_output())
            elif _URL.match(text) and call.command in traits.TAKES_URLS:
                names.append(self._url(text))
            elif not positional.repeats:
                names.append(self._input(text))
            elif (call.command, text) != ("sqlp", "SKIP_INPUT"):
                names += map(self._input, self.references.expand(text))
        if len(names) > 1 and not positional.repeats:
            raise ToolError(f'qsv {call.label} takes one file as "{positional.name}".')
        call.values[positional.name] = names
        option = positional.name.replace("input_", "delimiter_")  # as diff has for each side
        if option != positional.name and (delimiter := call.values.pop(option, None)):
            last = self.step.inputs[-1]
            last.options = replace(last.options, delimiter=str(delimiter))

    def _previous_output(self) -> str:
        return self._add_input(None, f"_/{self.request.stem}.csv", self.step.mode)

    def _input(self, text: str) -> str:
        mode = self.step.mode
        source = self.references.as_bytes(text) if mode == "bytes" else self.references.one(text)
        stem, suffix = source.stem, ".csv"
        if mode == "text" and not source.is_text_file:
            mode = "cells"
        if mode == "bytes":
            stem = safe_file_name(source.path.stem)
            suffix = safe_file_name(f"x{source.path.suffix.lower()}")[1:]
        # `cat` and `to` name things after the file and its folder.
        folder = safe_file_name(source.files[0].parent.name)
        name = self._add_input(source, f"{folder}/{stem}{suffix}", mode)
        self.step.files_read += source.files
        if suffix == ".shp":
            for other in (".shx", ".dbf"):
                sibling = self._file(str(source.path.with_suffix(other)))
                self.step.copies[name.removesuffix(suffix) + other] = sibling
        return name

    def _add_input(self, source: InputFile | None, path: str, mode: traits.InputMode) -> str:
        name = f"in{len(self.step.inputs)}/{path}"
        has_header = traits.expects_header(self.step.call)
        self.step.inputs.append(Input(source, [name], mode, self.options, has_header))
        return name

    def _name_tables(self) -> None:
        """Each input is a table under its number, and under its name if no other has that."""
        stems = [Path(each.names[0]).stem for each in self.step.inputs]
        all_names = []
        for number, (each, stem) in enumerate(zip(self.step.inputs, stems, strict=True), 1):
            if stems.count(stem) > 1 or stem.startswith(embedded.TABLE):
                each.names = []
            each.names.insert(0, f"{embedded.TABLE}{number}.csv")
            all_names += each.names
        self.step.call.values["input"] = all_names or ["SKIP_INPUT"]

    def _map_value(self, role: policy.Role, name: str, text: str) -> str:
        is_keyword = name in _KEYWORDS and re.fullmatch(_KEYWORDS[name], text, re.IGNORECASE)
        if role == "plain" or is_keyword:
            return text
        if role == "managed":
            raise ToolError(f'"{name}" is chosen by the server. Leave it out.')
        mappers: dict[policy.Role, Callable[[str], str]] = {
            "tables": self._tables,
            "read": self._copy,
            "write": self._output_file,
            "folder": self._output_folder,
            "name": lambda text: _file_name(name, text),
            "name_template": lambda text: embedded.flatten_name(self._template(text)),
            "sql": self._sql,
            "sql_expression": lambda text: embedded.replace_in_sql(text, _refuse_table),
            "template": self._template,
            "template_file": lambda text: self._text(".tpl", self._template(self._read(text))),
            "json_schema": self._schema,
            "script": self._script,
            "stats_options": self._stats_options,
        }
        return mappers[role](text)

    def _tables(self, text: str) -> str:
        return ",".join(map(self._input, text.split(",")))

    def _file(self, text: str) -> Path:
        file = self.folders.file(text)
        self.step.files_read.append(file)
        return file

    def _read(self, text: str) -> str:
        file = self._file(text)
        if file.stat().st_size > _MAX_TEXT_BYTES:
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

    def _url(self, url: str) -> str:
        policy.require(["network"], f'Reading "{url}"', self.settings)
        self.step.permissions = replace(self.step.permissions, network=True)
        return url

    def _lookup(self, text: str) -> str:
        if _URL.match(text):
            return self._url(text)
        name = f"lookup{len(self.step.inputs)}.csv"
        source = self.references.one(text)
        self.step.inputs.append(Input(source, [name], "cells", tabular.Options()))
        self.step.files_read += source.files
        return name

    def _template(self, text: str) -> str:
        return embedded.replace_in_template(text, self._lookup)

    def _schema(self, text: str) -> str:
        if _URL.match(text):
            return self._url(text)
        return self._text(".json", embedded.replace_in_schema(self._read(text), self._lookup))

    def _script(self, text: str) -> str:
        if text.startswith("file:") or text.lower().endswith(_SCRIPT_SUFFIXES):
            return f"file:{self._copy(text.removeprefix('file:'))}"
        return text

    def _sql(self, text: str) -> str:
        as_file = False
        if text.strip().lower().endswith(".sql"):
            statements = embedded.statements(self._read(text.strip()))
            text = ";\n".join(statements)
            as_file = len(statements) != 1 or len(text) > _MAX_ARGUMENT_LENGTH
        sql = embedded.number_tables(embedded.replace_in_sql(text, self._sql_table))
        if as_file or sql.lower().endswith(".sql"):
            return self._text(".sql", sql)
        return sql

    def _sql_table(self, file_format: str, path: str) -> str:
        if file_format in _SQL_READERS:
            return f"{_SQL_READERS[file_format]}('{self._copy(path)}')"
        self._input(path)
        return f" _t_{len(self.step.inputs)} "

    def _stats_options(self, text: str) -> str:
        allowed = set()
        for flag in self.binary.usage("stats").flags.values():
            if flag.name != "output":
                allowed |= {flag.spelling, flag.short}
        for word in text.removeprefix("file:").split():
            is_path = text.startswith("file:") or re.search(r"[/\\]|\.\.", word)
            if is_path or (re.match(r"-\D", word) and word.partition("=")[0] not in allowed):
                raise ToolError(f'"stats_options" takes options of stats, not "{word}".')
        return text

    def _output_file(self, text: str) -> str:
        call, file = self.step.call, self.destination(text)
        name = self._add_output(file)
        if call.label == "to sqlite" and not call.has("dump") and file.is_file():
            if os.path.exists(f"{file}-wal") or os.path.exists(f"{file}-journal"):
                raise ToolError(f'"{text}" is open in another program. Close it there first.')
            self.step.copies[name] = file
            self.step.updated[file] = FileIdentity.of(file)
        return name

    def _output_folder(self, text: str) -> str:
        if text.lower().endswith(".parquet"):
            raise ToolError(
                "This writes a folder. For one Parquet file, give sqlp that output_file."
            )
        workspace = self.folders.workspace
        folder = workspace.resolve(self.folders.from_working_dir(text))
        workspace.destination(folder / "_", overwrite=True)
        if folder.exists():
            workspace.folder(folder)
        return self._add_output(folder)

    def _add_output(self, path: Path) -> str:
        name = f"out{len(self.step.writes)}/{safe_file_name(path.name)}"
        self.step.writes[name] = path
        return name


def _refuse_table(file_format: str, _path: str) -> str:
    raise ToolError(
        f"A join's filter cannot use read_{file_format}. Join that file in another step."
    )


def _file_name(option: str, text: str) -> str:
    if re.search(r"[/\\:]", text):
        raise ToolError(f'"{option}" is part of a file\'s name and cannot hold a path: "{text}".')
    return text
