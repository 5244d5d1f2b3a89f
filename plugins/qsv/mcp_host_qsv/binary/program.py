"""Finding qsv and asking it what it can do. Answers are cached by the file's identity."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

from mcp_host import Cache, Context, FileIdentity, Missing, ToolError, did_you_mean
from mcp_host_qsv.binary import landlock
from mcp_host_qsv.binary.processes import Permissions, ProcessResult, ProcessRunner
from mcp_host_qsv.binary.usage import Usage, parse_usage
from mcp_host_qsv.settings import Settings

HOW_TO_INSTALL = (
    "Install qsv with `brew install qsv`, `scoop install qsv`, `conda install -c conda-forge qsv` "
    "or from https://github.com/dathere/qsv/releases, or set qsv.bin_path."
)
OLDEST = (13, 0, 0)

_NAMES = ("qsv", "qsvmcp", "qsvlite", "qsvdp")
_PROGRAM_SUFFIX = ".exe" if os.name == "nt" else ""
_USUAL_FOLDERS = (
    "/usr/local/bin",
    "/opt/homebrew/bin",
    "/usr/bin",
    "~/.cargo/bin",
    "~/.local/bin",
    "~/.pixi/bin",
    "~/scoop/shims",
    "~/AppData/Local/Programs/qsv",
    "C:/Program Files/qsv",
)
_VERSION = re.compile(r"qsv\w* (\d+\.\d+\.\d+)(?:[^-]*-[^-]*-(.*?)-?\d+-\d+;)?")
_PROBE_SECONDS = 10


def find(settings: Settings) -> Path | Missing:
    if settings.bin_path:
        return _find_configured(settings.bin_path)
    usual = [os.path.expanduser(folder) for folder in _USUAL_FOLDERS]
    for name, folder in product(_NAMES, [*os.get_exec_path(), *usual]):
        file = Path(folder, name + _PROGRAM_SUFFIX)
        # Not shutil.which, which on Windows would first look in the current folder.
        if file.anchor and os.access(file, os.X_OK) and file.is_file():
            return file.absolute()
    return Missing("qsv was not found on PATH or in the usual folders.", HOW_TO_INSTALL)


def _find_configured(path: Path) -> Path | Missing:
    found = None
    # The host makes a bare name absolute, but QSV_MCP_BIN_PATH=qsv means the one on PATH.
    if path.name in _NAMES and path.parent == Path.cwd():
        found = shutil.which(path.name)
    found = found or shutil.which(str(path)) or shutil.which(path.name, path=path.parent)
    if not found:
        return Missing(f"qsv.bin_path is {path}, which is not a program.", HOW_TO_INSTALL)
    return Path(found).absolute()


def version_key(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


def parse_version(line: str) -> tuple[str, list[str]] | None:
    """The version and the features in the output of `--version`."""
    match = _VERSION.match(line)
    if match is None:
        return None
    features = re.findall(r"(?:^|;)([A-Za-z_]+)", match[2] or "")
    return match[1], [feature.lower() for feature in features]


class Binary:
    """One version of one qsv file. Raises `ToolError` if it does not answer as qsv does."""

    def __init__(
        self, path: Path, settings: Settings, cache: Cache, processes: ProcessRunner
    ) -> None:
        self.path = path
        self.identity = FileIdentity.of(path)
        self._cache = cache
        self._processes = processes
        self._usages: dict[str, Usage] = {}
        wanted = settings.landlock and landlock.version() > 0
        facts = cache.value("qsv.binary", path, lambda: self._probe(wanted), key=f"1 {wanted}")
        self.version: str = facts["version"]
        self.features: list[str] = facts["features"]
        self.commands: dict[str, str] = facts["commands"]
        """Each command's one-line summary."""
        self.confined: bool = facts["confined"]
        """It runs under Landlock."""

    def run(
        self,
        argv: Sequence[str],
        folder: Path,
        context: Context,
        permissions: Permissions | None = None,
    ) -> ProcessResult:
        return self._processes.run(
            self.path, argv, folder, context, confined=self.confined, permissions=permissions
        )

    def usage(self, command: str) -> Usage:
        if command not in self.commands:
            raise ToolError(
                f'qsv {self.version} at {self.path} has no command "{command}".'
                f"{did_you_mean(command, self.commands)} qsv_config lists them all."
            )
        if command not in self._usages:
            try:
                self._usages[command] = parse_usage(command, self._help(command))
            except ValueError as error:
                raise ToolError(f"{error}, so this command cannot be offered.") from None
        return self._usages[command]

    def usages(self, commands: Iterable[str]) -> dict[str, Usage]:
        """Of these commands, those whose help can be read. Unknown ones are asked side by side."""

        def attempt(command: str) -> Usage | None:
            try:
                return self.usage(command)
            except ToolError:
                return None

        with ThreadPoolExecutor(4) as threads:
            return {usage.command: usage for usage in threads.map(attempt, commands) if usage}

    def _help(self, command: str) -> str:
        def ask() -> str:
            return self._ask([command, "--help"], self.confined)

        return self._cache.value("qsv.help", self.path, ask, key=command)

    def _probe(self, confined: bool) -> dict[str, Any]:
        try:
            line = self._ask(["--version"], confined)
        except ToolError:
            if not confined:
                raise
            return self._probe(False)  # a shim or a script needs files that Landlock hides
        parsed = parse_version(line)
        if parsed is None:
            raise ToolError(f'{self.path} is not qsv: its --version says "{line[:60].strip()}".')
        listed = re.findall(r"(?m)^ +([a-z]\w*) +(\S.*)", self._ask(["--list"], confined))
        commands = {name: summary.strip() for name, summary in listed if name != "help"}
        version, features = parsed
        return {
            "version": version,
            "features": features,
            "commands": commands,
            "confined": confined,
        }

    def _ask(self, argv: Sequence[str], confined: bool) -> str:
        with self._cache.scratch() as folder:
            result = self._processes.run(
                self.path, argv, folder, Context(), confined=confined, timeout=_PROBE_SECONDS
            )
            if result.code:
                raise ToolError(f"`{self.path} {' '.join(argv)}` failed: {result.messages[:300]}")
            return result.stdout.read_text(encoding="utf-8", errors="replace")
