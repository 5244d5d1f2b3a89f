"""Choosing, from a folder of built wheels, those that some plugins need."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path

import click
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from mcp_host import did_you_mean
from mcp_host_devtools.targets import HOST_NAME

_HOW_TO_BUILD = "In a clone of mcp-host, scripts/build puts the wheels in dist/."


@dataclass(frozen=True)
class Wheel:
    file: Path
    name: str
    version: Version
    summary: str
    plugins: tuple[str, ...]
    needs: tuple[Requirement, ...]


def choose_wheels(folders: Sequence[Path], plugins: Sequence[str]) -> tuple[list[str], list[Wheel]]:
    """The plugins, by default all that there are, and their wheels, with the host's first."""
    where = ", ".join(map(str, folders))
    wheels: dict[str, Wheel] = {}
    for file in _wheel_files(folders):
        wheel = _read(file)
        if (other := wheels.setdefault(wheel.name, wheel)) is not wheel:
            raise click.ClickException(f"Both {other.file} and {file} are {wheel.name}. Keep one.")
    if HOST_NAME not in wheels:
        raise click.ClickException(f"There is no wheel of {HOST_NAME} in {where}. {_HOW_TO_BUILD}")
    for folder in folders:
        if not any(folder.glob("*.whl")):
            raise click.ClickException(
                f"There is no wheel in {folder}. A plugin's `uv build` puts one in its dist/."
            )

    owners = {plugin: wheel for wheel in wheels.values() for plugin in wheel.plugins}
    if not owners:
        raise click.ClickException(f"No wheel in {where} holds a plugin. {_HOW_TO_BUILD}")
    names = sorted(set(plugins or owners))
    for name in names:
        if name not in owners:
            raise click.ClickException(
                f'No wheel in {where} holds a plugin "{name}".{did_you_mean(name, owners)} '
                f"Plugins there: {', '.join(owners)}."
            )

    chosen = list(dict.fromkeys([wheels[HOST_NAME], *(owners[name] for name in names)]))
    for wheel in chosen:  # which grows
        chosen += [found for found in _needed(wheel, wheels) if found not in chosen]
    return names, chosen


def _wheel_files(folders: Sequence[Path]) -> list[Path]:
    files: set[Path] = set()
    for folder in folders:
        files.update(folder.glob("*.whl"))
    return sorted(files)


def _needed(wheel: Wheel, wheels: dict[str, Wheel]) -> list[Wheel]:
    """What it needs of these wheels. The rest is fetched where the bundle is installed."""
    needed = []
    for need in wheel.needs:
        found = wheels.get(canonicalize_name(need.name))
        if found and need.specifier.contains(found.version, prereleases=True):
            needed.append(found)
        elif found or "+" in str(need.specifier):  # no index has a local version
            raise click.ClickException(
                f"{wheel.file.name} needs {need}, which is not among the wheels. Build them again."
            )
    return needed


def _read(file: Path) -> Wheel:
    try:
        with zipfile.ZipFile(file) as archive:
            [info] = [p for p in zipfile.Path(archive).iterdir() if p.name.endswith(".dist-info")]
            about = PathDistribution(info)
            needs = map(Requirement, about.requires or ())
            return Wheel(
                file,
                canonicalize_name(about.name),
                Version(about.version),
                next(iter(about.metadata.get_all("Summary") or ()), ""),
                tuple(sorted(about.entry_points.select(group="mcp_host.plugins").names)),
                tuple(need for need in needs if "extra" not in str(need.marker)),
            )
    except (OSError, ValueError, TypeError, zipfile.BadZipFile) as error:
        raise click.ClickException(f"{file} is not a wheel: {error}. Build it again.") from None
