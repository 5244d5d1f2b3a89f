"""Handing a run's files to the user, and wording the reply. Nothing is written before this."""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp_host import FileIdentity, Host, ToolError
from mcp_host_qsv.conversions import harmless
from mcp_host_qsv.folders import Folders
from mcp_host_qsv.formats import BINARY
from mcp_host_qsv.runs import Outcome
from mcp_host_qsv.settings import Settings
from mcp_host_qsv.steps import Step, refuse_input

_PREVIEW_LINES, _PREVIEW_BYTES = 11, 2000
_MOST_FILES, _MOST_WARNINGS = 100, 20


@dataclass(frozen=True)
class Delivery:
    host: Host
    folders: Folders
    settings: Settings
    overwrite: bool

    def deliver(self, runs: Sequence[tuple[Step, Outcome]]) -> dict[str, Any]:
        step, outcome = runs[-1]
        written = self._write(runs)
        saved = [self._save(file, file.name) for _, done in runs for file in done.byproducts]
        warnings = list(dict.fromkeys(note for _, done in runs for note in done.warnings))
        if len(warnings) > _MOST_WARNINGS:
            warnings[_MOST_WARNINGS:] = [f"And {len(warnings) - _MOST_WARNINGS} more like these."]
        files = [*(self.folders.display(f) for f in written if f != step.destination), *saved]
        if len(files) > _MOST_FILES:
            warnings.append(f'{len(files):,} files were written; "files" has the first of them.')
        reply = {
            "row_count": outcome.row_count,
            "files": files[:_MOST_FILES] or None,
            "messages": _messages(step, outcome) or None,
            "warnings": warnings,
            "exit_code": outcome.exit_code,
            "cached": outcome.cached or None,
        }
        reply = {key: value for key, value in reply.items() if value is not None}
        return self._output(step, outcome.output, reply) | reply

    def _write(self, runs: Sequence[tuple[Step, Outcome]]) -> list[Path]:
        workspace = self.host.workspace
        moves = [move for step, outcome in runs for move in _moves(step, outcome)]
        files_read = [file for step, _ in runs for file in step.files_read]
        updated = {file: was for step, _ in runs for file, was in step.updated.items()}
        if len({destination for _, destination in moves}) < len(moves):
            raise ToolError("Two outputs have the same name. Nothing was written.")
        for _, destination in moves:
            refuse_input(destination, files_read)
            workspace.destination(destination, overwrite=self.overwrite)
        for file, destination in moves:
            with workspace.write(destination, overwrite=self.overwrite) as temporary:
                if destination in updated and FileIdentity.of(destination) != updated[destination]:
                    raise ToolError(f"{destination.name} changed meanwhile. Try again.")
                shutil.copyfile(file, temporary)
        return [destination for _, destination in moves]

    def _output(self, step: Step, output: Path, rest: dict[str, Any]) -> dict[str, str]:
        if step.call.command == "index" and not step.destination:
            return {"output": self._about_index()}
        if step.destination:
            return _preview(output) | {"output_file": self.folders.display(step.destination)}
        if (text := self._inline(output, rest)) is not None:
            return {"output": text}
        stem = Path(step.inputs[0].names[-1]).stem if step.inputs else "qsv"
        name = harmless(f"{stem}_{step.call.command}") + step.suffix
        return _preview(output) | {"output_file": self._save(output, name)}

    def _inline(self, output: Path, rest: dict[str, Any]) -> str | None:
        budget = self.host.max_result_bytes
        most = (
            budget // 2
            if self.settings.max_inline_bytes is None
            else self.settings.max_inline_bytes
        )
        if output.suffix in BINARY or output.stat().st_size > min(most, budget // 2):
            return None
        try:
            text = output.read_bytes().decode()
        except UnicodeDecodeError:
            return None
        # The reply travels twice: as JSON, and as that JSON in a string.
        once = json.dumps([text, rest], ensure_ascii=False)
        size = len((once + json.dumps(once, ensure_ascii=False)).encode(errors="replace"))
        return text if size <= budget * 0.9 else None

    def _save(self, file: Path, name: str) -> str:
        with self.host.cache.result(name) as saved:
            shutil.move(file, saved)
        return str(saved)

    def _about_index(self) -> str:
        return (
            "Ready: the qsv tools reuse this file's cached copy until it changes. A copy over "
            f"{self.settings.index_over_bytes:,} bytes keeps an index; a smaller one needs none."
        )


def _moves(step: Step, outcome: Outcome) -> Iterator[tuple[Path, Path]]:
    if step.destination:
        yield outcome.output, step.destination
    for name, destination in step.writes.items():
        staged = outcome.output.parent / name
        for file in sorted(staged.rglob("*")) if staged.is_dir() else [staged]:
            if file.is_file() and not file.is_symlink():
                yield file, destination / file.relative_to(staged)


def _messages(step: Step, outcome: Outcome) -> str:
    call, said = step.call, outcome.messages
    if call.command == "sortcheck" and outcome.exit_code == 0:
        return said or "sorted"
    if call.command in ("search", "searchset") and call.has("quick"):
        return "No match." if outcome.exit_code else f"First match: row {said or 'not shown'}."
    return said


def _preview(output: Path) -> dict[str, str]:
    if output.suffix in BINARY:
        return {}
    with output.open("rb") as stream:
        head = stream.read(_PREVIEW_BYTES + 1)
    lines = head.splitlines(keepends=True)
    whole = lines[:-1] if len(head) > _PREVIEW_BYTES and len(lines) > 1 else lines
    return {"preview": b"".join(whole[:_PREVIEW_LINES]).decode(errors="ignore")}
