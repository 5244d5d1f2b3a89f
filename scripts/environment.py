"""The virtual environments that the scripts make for themselves, below .venv/."""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
PLUGINS = sorted(file.parent for file in ROOT.glob("plugins/*/pyproject.toml"))
PACKAGES = [ROOT, ROOT / "client", ROOT / "tables", *PLUGINS]

_PYTHON_FOLDERS = ["/opt/homebrew/bin", "/usr/local/bin"]  # a desktop app's PATH lacks them


def program(environment: Path, name: str) -> str:
    if os.name == "nt":
        return str(environment / "Scripts" / f"{name}.exe")
    return str(environment / "bin" / name)


def tool(name: str) -> str:
    """The path of uv or tox."""
    environment = ROOT / ".venv" / "tools"
    wanted = ["uv>=0.13"] if name == "uv" else ["tox>=4.71", "tox-uv>=1.40"]
    if not Path(program(environment, name)).exists():
        if not Path(program(environment, "pip")).exists():
            venv.create(environment, with_pip=True, symlinks=os.name != "nt")
        set_up([program(environment, "python"), "-m", "pip", "install", "--quiet", *wanted])
    return program(environment, name)


def editable(name: str, projects: Sequence[Path]) -> Path:
    """An environment with these projects installed in place, renewed when they change."""
    environment = ROOT / ".venv" / name
    files = [project / "pyproject.toml" for project in projects]
    digest = hashlib.sha256(b"".join(os.fsencode(f) + f.read_bytes() for f in files)).hexdigest()
    stamp = environment / "installed.sha256"
    if not stamp.exists() or stamp.read_text() != digest:
        print(f"Setting up {environment} ...", file=sys.stderr)
        uv = tool("uv")
        set_up([uv, "venv", "--quiet", "--clear", "--python", sys.executable, str(environment)])
        install = [
            uv,
            "pip",
            "install",
            "--quiet",
            "--compile-bytecode",
            "--python",
            str(environment),
        ]
        set_up([*install, *(f"--editable={project}" for project in projects)])
        stamp.write_text(digest)
    return environment


@contextmanager
def setup_lock() -> Iterator[None]:
    """Wait for any other set-up: a client may start two servers at once."""
    (ROOT / ".venv").mkdir(exist_ok=True)
    with (ROOT / ".venv" / "set-up.lock").open("a") as lock:
        if sys.platform == "win32":
            import msvcrt

            while True:
                with suppress(OSError):  # it gives up after ten seconds
                    msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK, 1)
                    break
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def set_up(command: Sequence[str]) -> None:
    """Run a step of the set-up, keeping it off standard input and output, which may carry MCP."""
    if subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        sys.exit(f"Set-up failed at: {' '.join(command)}")


def exec_command(command: Sequence[str]) -> NoReturn:
    if os.name == "nt":  # there exec would return to the shell at once
        sys.exit(subprocess.call(command))
    os.execv(command[0], list(command))


def _restart_in_a_newer_python() -> NoReturn:
    """A desktop app on macOS starts us with the system's 3.9, whatever the terminal has."""
    known = [program(ROOT / ".venv" / name, "python") for name in ("tools", "run")]
    path = os.pathsep.join([os.environ.get("PATH", ""), *_PYTHON_FOLDERS])
    others = [shutil.which(f"python3.{minor}", path=path) for minor in range(20, 10, -1)]
    for python in filter(None, [*known, *others]):
        if os.path.exists(python):
            # Not the link, since its environment may be about to be made anew.
            exec_command([os.path.realpath(python), *sys.argv])
    sys.exit(f"mcp-host needs Python 3.11 or later; {sys.executable} is {sys.version.split()[0]}.")


if sys.version_info < (3, 11):  # noqa: UP036 - this runs before anything checks the version
    _restart_in_a_newer_python()
