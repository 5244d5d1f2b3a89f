"""What one server knows about qsv, and the functions that it serves."""

import threading
from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from mcp_host import Context, FileIdentity, Found, Host, Missing, ToolError
from mcp_host_qsv.binary.processes import ProcessRunner
from mcp_host_qsv.binary.program import HOW_TO_INSTALL, OLDEST, Binary, find, version_key
from mcp_host_qsv.binary.updates import Updates
from mcp_host_qsv.commands import policy
from mcp_host_qsv.commands.calls import set_once
from mcp_host_qsv.commands.reviewed import REVIEWED_VERSION
from mcp_host_qsv.inputs.folders import Folders
from mcp_host_qsv.planning.geocoding import find_index
from mcp_host_qsv.settings import Settings
from mcp_host_qsv.tools import guidance, search
from mcp_host_qsv.tools.schemas import LISTED

if TYPE_CHECKING:
    from mcp_host_qsv.tools.executor import Executor


class Matches(TypedDict):
    commands: list[dict[str, Any]]


class Config(TypedDict, total=False):
    binary: str
    version: str
    features: list[str]
    commands: list[str]
    landlock: bool
    working_dir: str
    allowed_dirs: list[str]
    settings: dict[str, Any]
    updates: list[str]
    problem: str
    fix: str


class Service:
    def __init__(self, settings: Settings, host: Host) -> None:
        self.folders = Folders(host.workspace, settings)
        self._settings = settings
        self._host = host
        self._processes = ProcessRunner(settings)
        self._updates = Updates(settings, host.cache)
        self._cache_counts: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._binary: Binary | None = None

    def binary(self) -> Binary | Missing:
        """The qsv that is installed now."""
        path = find(self._settings)
        if isinstance(path, Missing):
            return path
        with self._lock:
            known = self._binary
            try:
                if not known or (known.path, known.identity) != (path, FileIdentity.of(path)):
                    known = Binary(path, self._settings, self._host.cache, self._processes)
                    self._binary = known
                    self._updates.record(known)
            except (ToolError, OSError) as error:
                return Missing(str(error), HOW_TO_INSTALL)
        if version_key(known.version) < OLDEST:
            return Missing(
                f"{path} is qsv {known.version}; 13 is the oldest usable.", HOW_TO_INSTALL
            )
        return known

    def detect(self) -> dict[str, Found | Missing]:
        binary = self.binary()
        names = [*LISTED, "excel"]
        if isinstance(binary, Missing):
            return dict.fromkeys(["qsv.binary", *(f"qsv.{name}" for name in names)], binary)
        lacking = f"The qsv at {binary.path} was built without"
        full = "Install the full build: https://github.com/dathere/qsv/releases"
        findings: dict[str, Found | Missing] = {
            # With the file's date in it, a new build of the same version regenerates the tools.
            "qsv.binary": Found({"path": str(binary.path), "changed_ns": binary.identity.ctime_ns}),
            "qsv.version": Found(binary.version),
            "qsv.reviewed": _review_status(binary.version),
            "qsv.commands": Found(list(binary.commands)),
            "qsv.features": Found(binary.features),
        }
        for name in (*names, "polars"):
            is_there = name in binary.commands or name in binary.features
            findings[f"qsv.{name}"] = Found() if is_there else Missing(f"{lacking} {name}.", full)
        if "geocode" in binary.commands:
            findings["qsv.geocode"] = find_index(binary.version, self._settings)
        return findings

    def run_listed(self, command: str, /, context: Context, **given: Any) -> dict[str, Any]:
        return self._executor(context).command(command, given)

    def qsv_command(self, context: Context, command: str, **given: Any) -> dict[str, Any]:
        """Run any qsv command. Every qsv tool reads delimited text, Excel (see sheet), JSON,
        Parquet and patterns (in/*.csv), takes all of its command's flags in snake_case, and lists
        them with help=true."""
        merged: dict[str, Any] = {}
        for part in (given.pop("args", {}), given.pop("options", {}), given):
            for name, value in part.items():
                set_once(merged, name, value)
        return self._executor(context).command(command, merged)

    def qsv_pipeline(
        self, context: Context, steps: list[dict[str, Any]], show_shell: bool = False, **given: Any
    ) -> dict[str, Any]:
        """Chain qsv commands; each reads the output of the one before."""
        return self._executor(context).pipeline(steps, given, show_shell)

    def qsv_search_tools(
        self, query: str, limit: Annotated[int, Field(ge=1, le=20)] = 3
    ) -> Matches:
        """Find qsv commands by what they do, with their parameters."""
        binary = self._need_binary()
        commands = []
        for usage in search.rank(binary, query)[:limit]:
            commands.append(search.describe(usage, binary.commands[usage.command], self._settings))
        return Matches(commands=commands)

    def qsv_config(self) -> Config:
        """Report the qsv binary, its commands, the settings and any update."""
        binary, roots = self.binary(), self._host.workspace.roots
        shared = Config(
            allowed_dirs=[str(root) for root in roots],
            settings=self._settings.model_dump(mode="json"),
            updates=list(self._updates.notices),
        )
        if roots:
            shared["working_dir"] = self.folders.qsv_get_working_dir()
        if isinstance(binary, Missing):
            return Config(problem=binary.reason, fix=binary.fix) | shared
        about = Config(
            binary=str(binary.path),
            version=binary.version,
            features=binary.features,
            commands=[name for name in binary.commands if name not in policy.INTERACTIVE],
            landlock=binary.confined,
        )
        return about | shared

    def stats_cache(self) -> dict[str, Any]:
        """How often statistics came from the cache, and what the cache holds."""
        misses = self._cache_counts["misses"]
        hits = self._cache_counts["requests"] - misses
        return {"hits": hits, "misses": misses, "cache": self._host.cache.stats()}

    def qsv_welcome(self) -> str:
        """Get started with qsv on your files."""
        binary = self.binary()
        if isinstance(binary, Missing):
            return f"{binary.reason} {binary.fix} Help me to install it."
        files = [file["path"] for file in self.folders.qsv_list_files()["files"][:20]]
        folder = self.folders.qsv_get_working_dir()
        return guidance.welcome(binary.version, folder, files, self._updates.notices)

    def qsv_examples(self) -> str:
        """See example calls for everyday tasks."""
        return guidance.examples(self._host.serves)

    def _need_binary(self) -> Binary:
        binary = self.binary()
        if isinstance(binary, Missing):
            raise ToolError(f"{binary.reason} {binary.fix}")
        return binary

    def _executor(self, context: Context) -> "Executor":
        from mcp_host_qsv.tools.executor import Executor  # start-up needs none of it

        binary = self._need_binary()
        return Executor(
            binary, self._host, self._settings, self.folders, self._cache_counts, context
        )


def _review_status(version: str) -> Found | Missing:
    if version_key(version) <= version_key(REVIEWED_VERSION):
        return Found(f"up to qsv {REVIEWED_VERSION}")
    return Missing(
        f"qsv {version} is newer than {REVIEWED_VERSION}, the newest that was reviewed. What it "
        "adds is judged by its help, and a call that uses any of that gets a warning.",
        "Update mcp-host, or check such results.",
    )
