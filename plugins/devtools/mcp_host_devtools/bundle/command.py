"""Build a desktop extension (.mcpb) from built wheels."""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

import click
import tomlkit

from mcp_host_devtools.bundle.manifest import ENTRY_POINT, manifest, project
from mcp_host_devtools.bundle.wheels import choose_wheels
from mcp_host_devtools.saving import save

_EXAMPLES = """\b
Examples, in a clone after scripts/build:
  mcp-host bundle
  mcp-host bundle --plugins csv,weather --wheels dist --wheels ../mcp-host-weather/dist
"""


@click.command(epilog=_EXAMPLES)
@click.option(
    "--plugins",
    metavar="A,B",
    multiple=True,
    help="Plugins to include. Default: all in the wheels.",
)
@click.option(
    "--wheels",
    "folders",
    metavar="DIR",
    multiple=True,
    default=["dist"],
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder of built wheels; repeat for more. Default: dist.",
)
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write. Default: mcp-host-VERSION.mcpb beside the wheels.",
)
def bundle(plugins: Sequence[str], folders: Sequence[Path], output: Path | None) -> None:
    """Build a desktop extension (.mcpb) from built wheels.

    Whoever opens it in Claude Desktop is asked for their folders, and needs no Python.
    """
    if output and output.suffix != ".mcpb":
        raise click.BadParameter("Its name must end in .mcpb.", param_hint="--output")
    names, wheels = choose_wheels(folders, ",".join(plugins).replace(",", " ").split())
    about = manifest(names, wheels)
    contents = {
        "manifest.json": json.dumps(about, indent=2).encode(),
        "pyproject.toml": tomlkit.dumps(project(wheels)).encode(),
        ENTRY_POINT: (files(__package__) / ENTRY_POINT).read_bytes(),
        **{f"wheels/{wheel.file.name}": wheel.file.read_bytes() for wheel in wheels},
    }
    output = output or folders[0] / f"{about['name']}-{about['version']}.mcpb"
    save(output, _archive(contents))
    click.echo(f"Wrote {output}. Plugins: {', '.join(names)}.")


def _archive(contents: Mapping[str, bytes]) -> bytes:
    """With fixed dates and modes, so that the same wheels give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in contents.items():
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = 3, 0o100644 << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
