"""Writing a call's files to the user's folders. Nothing is written before this."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from mcp_host import FileIdentity, ToolError, Workspace
from mcp_host_qsv.planning.steps import Step, refuse_input
from mcp_host_qsv.running.results import StepResult


def write_outputs(
    runs: Sequence[tuple[Step, StepResult]], workspace: Workspace, *, overwrite: bool
) -> list[Path]:
    copies: list[tuple[Path, Path]] = []
    files_read: list[Path] = []
    updated: dict[Path, FileIdentity] = {}
    for step, result in runs:
        copies += _files_and_destinations(step, result)
        files_read += step.files_read
        updated |= step.updated
    destinations = [destination for _, destination in copies]
    if len(set(destinations)) < len(destinations):
        raise ToolError("Two outputs have the same name. Nothing was written.")
    for destination in destinations:
        refuse_input(destination, files_read)
        workspace.destination(destination, overwrite=overwrite)
    for file, destination in copies:
        with workspace.write(destination, overwrite=overwrite) as temporary:
            if destination in updated and FileIdentity.of(destination) != updated[destination]:
                raise ToolError(f"{destination.name} changed meanwhile. Try again.")
            shutil.copyfile(file, temporary)
    return destinations


def _files_and_destinations(step: Step, result: StepResult) -> Iterator[tuple[Path, Path]]:
    if step.destination:
        yield result.output, step.destination
    for name, destination in step.writes.items():
        staged = result.output.parent / name
        files = sorted(staged.rglob("*")) if staged.is_dir() else [staged]
        for file in files:
            if file.is_file() and not file.is_symlink():
                yield file, destination / file.relative_to(staged)
