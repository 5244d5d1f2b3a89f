"""Starting qsv: no shell, a clean environment, a private folder, and an end that leaves nothing."""

import os
import re
import subprocess
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mcp_host import Context, ToolError
from mcp_host_qsv.binary import disk_space, landlock
from mcp_host_qsv.binary.watchdog import Watchdog, kill_tree
from mcp_host_qsv.settings import Settings

_ALWAYS = re.compile(r"SYSTEMROOT|WINDIR|COMSPEC|PATHEXT|(DY)?LD_LIBRARY_PATH", re.IGNORECASE)
_WITH_NETWORK = re.compile(r"\w+_PROXY|SSL_CERT_\w+|QSV_(LLM|CKAN)_\w+|QSV_\w*REDIS\w*", re.I)
_SYSTEM = (
    "/usr /bin /lib /lib64 /nix/store /home/linuxbrew /proc /sys /dev/urandom "
    "/etc/ld.so.cache /etc/localtime /etc/os-release"
)
_NAME_SERVICE = "/etc /run/systemd/resolve"
_MAX_MESSAGE_BYTES = 3000


@dataclass(frozen=True)
class Permissions:
    """What one run may use besides its inputs."""

    network: bool = False
    code: bool = False
    """It runs the caller's code, which nothing confines."""
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    stats_cache: bool = True
    """qsv may take shortcuts from the statistics that it works out first."""


@dataclass(frozen=True)
class ProcessResult:
    code: int
    stdout: Path
    messages: str


class ProcessRunner:
    def __init__(self, settings: Settings) -> None:
        self._slots = threading.Semaphore(settings.max_processes)
        self._watchdog = Watchdog()
        self._timeout = settings.timeout_ms and settings.timeout_ms / 1000

    def run(
        self,
        program: Path,
        argv: Sequence[str],
        folder: Path,
        context: Context,
        *,
        confined: bool,
        permissions: Permissions | None = None,
        timeout: float | None = None,
    ) -> ProcessResult:
        """Run qsv in `folder`, which is also its home and holds what it printed."""
        permissions = permissions or Permissions()
        timeout = timeout or self._timeout
        confined = confined and not permissions.code
        with (
            self._slot(context),
            (folder / "stdout").open("wb") as stdout,
            (folder / "stderr").open("wb") as stderr,
        ):

            def start() -> subprocess.Popen[bytes]:
                return subprocess.Popen(
                    [program, *argv],
                    cwd=folder,
                    env=_environment(folder, permissions)
                    | {"PATH": _search_path(program, confined)},
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )

            try:
                if confined:
                    # Landlock binds one thread for good, so each process gets a thread of its own.
                    with ThreadPoolExecutor(1) as thread:
                        thread.submit(_restrict, program, folder, permissions).result()
                        process = thread.submit(start).result()
                else:
                    process = start()
            except (OSError, ValueError) as error:
                raise ToolError(f"{program} could not be started: {error}.") from None
            with self._watchdog.watching(process.pid):
                finished = _wait(process, context, timeout)
            if not finished:
                raise ToolError(
                    f"qsv {argv[0]} was stopped after {timeout:g} seconds. "
                    "Ask for less, or raise the setting qsv.timeout_ms."
                )
        messages = read_messages(folder / "stderr")
        disk_space.check_process(process.returncode, messages, folder)
        return ProcessResult(process.returncode, folder / "stdout", messages)

    @contextmanager
    def _slot(self, context: Context) -> Iterator[None]:
        while not self._slots.acquire(timeout=0.1):
            context.check_cancelled()
        try:
            context.check_cancelled()
            yield
        finally:
            self._slots.release()


def read_messages(file: Path) -> str:
    """A text that may be endless. Its end is kept too, since the verdict comes last."""
    half = _MAX_MESSAGE_BYTES // 2
    with file.open("rb") as stream:
        text = stream.read(_MAX_MESSAGE_BYTES)
        if stream.read(1):
            stream.seek(-half, os.SEEK_END)
            text = text[:half] + b"\n[...]\n" + stream.read()
    return text.decode(errors="replace").strip()


def _environment(folder: Path, permissions: Permissions) -> dict[str, str]:
    environment = {}
    for name, value in os.environ.items():
        if _ALWAYS.fullmatch(name) or (permissions.network and _WITH_NETWORK.fullmatch(name)):
            environment[name] = value
    for name in ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"):
        environment[name] = str(folder)
    if not permissions.stats_cache:
        environment["QSV_STATSCACHE_MODE"] = "none"
    # A .env in any parent folder would otherwise override all of this.
    return environment | {"QSV_DOTENV_PATH": "<NONE>", "QSV_NO_UPDATE": "1"}


def _search_path(program: Path, confined: bool) -> str:
    """A qsv that embeds Python adopts the first one on PATH, and dies if it cannot read that."""
    others = ["/usr/local/bin", os.defpath] if confined else os.get_exec_path()
    return os.pathsep.join([str(program.resolve().parent), *others])


def _restrict(program: Path, folder: Path, permissions: Permissions) -> None:
    real = program.resolve()
    system = [*_SYSTEM.split(), *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    if permissions.network:
        system += _NAME_SERVICE.split()
    readable = [real, real.parent.parent / "lib", *permissions.readable]
    readable += [Path(path) for path in system if path]
    writable = [folder, Path(os.devnull), *permissions.writable]
    landlock.restrict_thread(readable, writable, network=permissions.network)


def _wait(process: subprocess.Popen[bytes], context: Context, timeout: float | None) -> bool:
    """Wait for the process. False if its time ran out."""
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        _kill(process)

    # `wait(timeout)` polls, which would add up to 50 ms to a call.
    timer = threading.Timer(timeout or 0, expire)
    timer.daemon = True
    try:
        if timeout:
            timer.start()
        with context.on_cancel(partial(_kill, process)):
            process.wait()
    finally:
        timer.cancel()
        _kill(process)
        process.wait()
    context.check_cancelled()
    return not expired.is_set()


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        kill_tree(process.pid)
