"""A fresh install needs no compiler, and takes no major version that has not been tried."""

import os
import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement
from uv import find_uv_bin

from environment import PACKAGES, ROOT

PYTHONS = ["3.11", "3.12", "3.13", "3.14"]
PLATFORMS = [
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "aarch64-pc-windows-msvc",
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
]
OLDEST_MACOS = "13.0"
# It has no wheel for Python 3.11 on Windows for ARM, and without a compiler builds as pure Python.
NEEDS_NO_COMPILER = {"pyyaml"}


def project_of(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def requirements():
    """What users install, apart from our own packages."""
    found = set()
    for project in map(project_of, PACKAGES):
        extras = project.get("optional-dependencies", {})
        found.update(project["dependencies"], extras.get("queries", ()), extras.get("trino", ()))
    return sorted(text for text in found if not text.startswith("mcp-host"))


def test_every_dependency_has_an_upper_bound():
    unbounded = []
    for requirement in map(Requirement, requirements()):
        if not any(bound.operator in ("<", "<=", "==") for bound in requirement.specifier):
            unbounded.append(str(requirement))
    assert unbounded == []


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_newest_version_of_every_package_has_a_wheel(platform, python):
    command = [find_uv_bin(), "pip", "compile", "-", "--quiet", "--format=pylock.toml"]
    done = subprocess.run(
        [*command, f"--python-platform={platform}", f"--python-version={python}"],
        input="\n".join(requirements()),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS},
        cwd=ROOT.parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    packages = tomllib.loads(done.stdout)["packages"]
    assert len(packages) > 50
    from_source = {each["name"] for each in packages if "wheels" not in each}
    assert from_source - NEEDS_NO_COMPILER == set()
