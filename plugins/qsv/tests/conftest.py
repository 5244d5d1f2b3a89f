import csv
import io
import json
import os
import sys
from pathlib import Path

import pytest

from mcp_host_qsv.plugin import Qsv
from programs import find_qsv

NO_QSV = (
    "qsv is not on PATH and nothing here can install it, so the tests that need it did not run. "
    "Install qsv (https://github.com/dathere/qsv), or micromamba, mamba, conda or pixi."
)


@pytest.fixture(scope="session")
def program():
    found = find_qsv()
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_QSV)
    return Path(found)


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """One for all tests, so that qsv's help is read once."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def start(serve, program, shared_cache, tmp_path_factory):
    def start(host=None, single_user=True, env=None, **settings):
        settings = {"bin_path": program, "geocode_dir": shared_cache / "geocode"} | settings
        given = {f"qsv.{name}": value for name, value in settings.items()}
        given |= {f"host.{k}": v for k, v in ({"cache_dir": shared_cache} | (host or {})).items()}
        return serve(Qsv, settings=given, single_user=single_user, env=env)

    return start


@pytest.fixture
def call(start):
    return start().call


@pytest.fixture
def run(call):
    return lambda command, file, **options: call(
        "qsv_command", command=command, input_file=file, options=options
    )


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    return write


@pytest.fixture
def sales(write):
    return write(
        "sales.csv",
        "id,region,amount,zip\n1,North,10.5,01234\n2,South,-3,02000\n3,North,200,90210\n4,East,7,00501\n",
    )


@pytest.fixture
def rows():
    return lambda result: list(csv.DictReader(io.StringIO(result["output"], newline="")))


@pytest.fixture
def records():
    return lambda result: [json.loads(line) for line in result["output"].splitlines()]


@pytest.fixture
def outside(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    (folder / "secret.csv").write_text("id,word\n1,swordfish\n")
    return folder


@pytest.fixture
def wrap(program, tmp_path_factory):
    """Make a script that runs the real qsv, with shell lines before it and a log of launches."""
    if sys.platform == "win32":
        pytest.skip("The wrapper is a shell script.")
    script = tmp_path_factory.mktemp("bin") / "qsv"

    def wrap(lines=""):
        script.write_text(f'#!/bin/sh\necho "$@" >> {script}.log\n{lines}\nexec {program} "$@"\n')
        script.chmod(0o755)
        return script

    return wrap
