"""Programs from conda-forge that tests and benchmarks need, installed once below .venv/programs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

PROGRAMS = Path(__file__).resolve().parent.parent / ".venv" / "programs"
QSV = "qsv=14.0.0"
NODE = "nodejs=26"


def conda_prefix(*packages: str) -> Path | None:
    """The prefix that holds these packages, such as "qsv=14.0.0"; None without an installer."""
    home = PROGRAMS / re.sub(r"[^\w.]+", "-", " ".join(packages))
    prefix = home / ".pixi" / "envs" / "default"  # pixi's choice, which suits the others too
    with FileLock(f"{home}.lock"):
        if not (home / "ready").exists():
            commands = _install_commands(home, prefix, packages)
            if not commands:
                return None
            shutil.rmtree(home, ignore_errors=True)
            for command in commands:
                subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=sys.__stderr__)
            (home / "ready").touch()
    return prefix


def find_qsv() -> str | None:
    """The qsv on PATH, or else one from conda-forge; None without either."""
    found = shutil.which("qsv")
    if not found and (prefix := conda_prefix(QSV)):
        found = shutil.which("qsv", path=search_path(prefix))
    return found


def node_path() -> str:
    """PATH with conda-forge's Node first."""
    prefix = conda_prefix(NODE)
    assert prefix, "Node comes from conda-forge. Install micromamba, mamba, conda or pixi."
    return search_path(prefix)


def npm_package(name: str, version: str) -> Path:
    """The folder of a package from npm."""
    home, path = PROGRAMS / f"npm-{name.rpartition('/')[2]}-{version}", node_path()
    with FileLock(f"{home}.lock"):
        if not (home / "ready").exists():
            npm = [str(shutil.which("npm", path=path)), "install", "--prefix", str(home)]
            options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
            env = os.environ | {"PATH": path}
            subprocess.run([*npm, *options, f"{name}@{version}"], env=env, check=True)
            (home / "ready").touch()
    return home / "node_modules" / name


def search_path(prefix: Path) -> str:
    """PATH with a prefix's programs first."""
    folders = [prefix / "bin", prefix / "Library" / "bin", prefix]
    return os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")])


def _install_commands(home: Path, prefix: Path, packages: tuple[str, ...]) -> list[list[str]]:
    for name in ("micromamba", "mamba", "conda"):
        if installer := shutil.which(name):
            options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
            return [[installer, "create", *options, "--prefix", str(prefix), *packages]]
    if pixi := shutil.which("pixi"):
        return [
            [pixi, "init", "--channel", "conda-forge", str(home)],
            [pixi, "add", "--manifest-path", str(home / "pixi.toml"), *packages],
        ]
    return []
