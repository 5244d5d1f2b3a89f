import json
import tomllib
import zipfile

import pytest
from packaging.version import Version

from mcp_host_devtools.bundle.manifest import semver


@pytest.fixture
def wheel(tmp_path):
    (tmp_path / "dist").mkdir()

    def build(name, version="1.2.0+src", plugin=None, needs=()):
        stem = f"{name.replace('-', '_')}-{version}"
        about = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {n}" for n in needs)]
        with zipfile.ZipFile(tmp_path / "dist" / f"{stem}-py3-none-any.whl", "w") as archive:
            archive.writestr(f"{stem}.dist-info/METADATA", "\n".join(about))
            points = f"[mcp_host.plugins]\n{plugin} = x" if plugin else ""
            archive.writestr(f"{stem}.dist-info/entry_points.txt", points)

    return build


def test_it_holds_the_chosen_plugins_and_what_they_need(cli, wheel, tmp_path):
    wheel("mcp-host", needs=["click", 'mcp-host-csv; extra == "csv"'])
    wheel("mcp-host-csv", plugin="csv")
    wheel("mcp-host-qsv", plugin="qsv", needs=["mcp-host==1.2.0+src", "My_Helper>=2"])
    wheel("my-helper", "2.0")
    cli("bundle", "--plugins=qsv")
    cli("bundle", "--plugins=qsv", "--output=again.mcpb")

    file = tmp_path / "dist/mcp-host-1.2.0.mcpb"
    assert file.read_bytes() == (tmp_path / "again.mcpb").read_bytes()
    with zipfile.ZipFile(file) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        sources = tomllib.loads(archive.read("pyproject.toml").decode())["tool"]["uv"]["sources"]
        packed = {name for name in archive.namelist() if name.endswith(".whl")}
    assert list(sources) == ["mcp-host", "mcp-host-qsv", "my-helper"]
    assert {source["path"] for source in sources.values()} == packed
    assert list(manifest["user_config"]) == ["folders", "host_read_only", "qsv_bin_path"]


def test_what_is_missing_or_ambiguous_is_named(cli, wheel, tmp_path):
    assert "scripts/build" in cli("bundle", code=1)
    wheel("mcp-host")
    assert "holds a plugin" in cli("bundle", code=1)
    wheel("mcp-host-csv", plugin="csv", needs=["mcp-host==1.1.0+src"])
    assert "no wheel in dsit" in cli("bundle", "--wheels=dist", "--wheels=dsit", code=1)
    assert 'Did you mean "csv"?' in cli("bundle", "--plugins=cvs", code=1)
    assert "needs mcp-host==1.1.0+src" in cli("bundle", code=1)
    wheel("mcp-host", "1.1.0+src")
    assert "Keep one" in cli("bundle", code=1)
    (tmp_path / "dist/a.whl").write_text("cut short")
    assert "is not a wheel" in cli("bundle", code=1)
    assert not list(tmp_path.rglob("*.mcpb"))


@pytest.mark.parametrize(
    ("python", "expected"),
    [("0.1.0+src", "0.1.0"), ("2", "2.0.0"), ("1.0rc2", "1.0.0-rc.2"), ("1.dev3", "1.0.0-dev.3")],
)
def test_the_version_is_semver(python, expected):
    assert semver(Version(python)) == expected
