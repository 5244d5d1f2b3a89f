import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def site(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.fixture
def install(site):
    """Install a plugin from its source, as pip would, and return the environment that sees it."""

    def write(name, source, *, group="mcp_host.plugins", distribution=None, attribute=""):
        distribution = distribution or f"sample-{name}"
        module = distribution.replace("-", "_")
        (site / f"{module}.py").write_text(textwrap.dedent(source))
        info = site / f"{module}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.0\n"
        )
        (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {module}{attribute}\n")
        return {"PYTHONPATH": str(site)}

    return write


@pytest.fixture
def cli(site, tmp_path, tmp_path_factory):
    """Run `mcp-host` in tmp_path, with a home folder of its own."""
    home = tmp_path_factory.mktemp("home")
    base = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    base |= {"PYTHONPATH": str(site), "HOME": str(home), "USERPROFILE": str(home)}

    def run(*arguments, env=None, cwd=tmp_path, **options):
        return subprocess.run(
            [sys.executable, "-m", "mcp_host", *map(str, arguments)],
            cwd=cwd,
            env=base | (env or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=60,
            **{"input": "", **options},
        )

    run.home = home
    return run
