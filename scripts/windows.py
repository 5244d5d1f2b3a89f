"""Run pytest in Windows Python under Wine, which is set up below .venv/windows.

It needs Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32, or their like, and micromamba.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from environment import ROOT

HOME = ROOT / ".venv" / "windows"
BASE, VENV = HOME / "python", HOME / "venv"
PYTHON = VENV / "Scripts" / "python.exe"
PLUGINS = ["csv", "duckdb[test]", "excel[test]", "files", "icf", "mount"]
COMPILER = "x86_64-w64-mingw32-gcc"
WINE = {
    "WINEPREFIX": str(HOME / "prefix"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml=",
}
# Wine 8 lacks this library, which every Rust extension loads for its random numbers.
RANDOM_LIBRARY = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return SystemFunction036(data, (ULONG)size);
}
"""


def run(*words: str | Path, given: str = "") -> None:
    """Through pipes, since Wine cannot hand a program a file as its output."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | WINE
    pipe = subprocess.PIPE
    with subprocess.Popen(
        words, cwd=ROOT, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT
    ) as process:
        assert process.stdin and process.stdout
        process.stdin.write(given.encode())
        process.stdin.close()
        while output := os.read(process.stdout.fileno(), 1 << 16):
            os.write(1, output)
    if process.returncode:
        sys.exit(f"Failed: {' '.join(map(str, words))}")


def set_up() -> None:
    shutil.rmtree(HOME, ignore_errors=True)
    HOME.mkdir(parents=True)
    run("wine", "wineboot", "--init")
    run("wine", "winecfg", "-v", "win10")
    library = HOME / "prefix" / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
    run(COMPILER, "-shared", "-o", library, "-x", "c", "-", "-ladvapi32", given=RANDOM_LIBRARY)
    channel = ["--override-channels", "--channel=conda-forge", "--platform=win-64"]
    run("micromamba", "create", "--yes", "--quiet", *channel, "--prefix", BASE, "python=3.11")
    run("wine", BASE / "python.exe", "-m", "venv", "--without-pip", VENV)
    (HOME / "ready").touch()


def install() -> None:
    """uv fetches what runs on Windows. Our own wheels go through pip, which makes the launchers."""
    uv, site = [sys.executable, "-m", "uv", "--quiet"], VENV / "Lib" / "site-packages"
    target = ["--python-platform=x86_64-pc-windows-msvc", "--python-version=3.11"]
    projects = [
        ".",
        "./client",
        "./tables",
        *(f"./plugins/{name}" for name in PLUGINS),
        "pip",
        "--group=test",
    ]
    run(*uv, "pip", "install", *target, "--target", site, "--no-sources", *projects)
    shutil.rmtree(HOME / "wheels", ignore_errors=True)
    for project in projects[:-2]:
        run(*uv, "build", "--wheel", "--out-dir", HOME / "wheels", project.partition("[")[0])
    options = ["--quiet", "--no-index", "--no-deps", "--ignore-installed", "--no-compile"]
    run("wine", PYTHON, "-m", "pip", "install", *options, *(HOME / "wheels").glob("*.whl"))
    # Without bytecode, each server that a test starts would compile the SDK anew.
    if sys.version_info[:2] == (3, 11):
        subprocess.run([sys.executable, "-m", "compileall", "-qq", "-j0", BASE / "Lib", site])


def main() -> None:
    if absent := [name for name in ("wine", COMPILER, "micromamba") if not shutil.which(name)]:
        sys.exit(f"Not on PATH: {', '.join(absent)}. {__doc__.splitlines()[-1]}")
    try:
        if not (HOME / "ready").exists():
            set_up()
        install()
        run("wine", PYTHON, "-m", "pytest", *sys.argv[1:])
    finally:
        subprocess.run(["wineserver", "--kill"], env=os.environ | WINE)  # this prefix's alone


if __name__ == "__main__":
    main()
