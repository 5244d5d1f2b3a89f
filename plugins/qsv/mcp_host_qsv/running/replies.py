"""The reply to a call: its output, inline or as a file, and what there is to say about it."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp_host import Host
from mcp_host_qsv.inputs.files import safe_file_name
from mcp_host_qsv.inputs.folders import Folders
from mcp_host_qsv.planning.output_formats import BINARY
from mcp_host_qsv.planning.steps import Step
from mcp_host_qsv.running.results import StepResult
from mcp_host_qsv.settings import Settings

_PREVIEW_LINES, _PREVIEW_BYTES = 11, 2000
_MAX_FILES, _MAX_WARNINGS = 100, 20


@dataclass(frozen=True)
class ReplyBuilder:
    host: Host
    folders: Folders
    settings: Settings

    def build(self, runs: Sequence[tuple[Step, StepResult]], written: list[Path]) -> dict[str, Any]:
        step, result = runs[-1]
        files = [self.folders.display(file) for file in written if file != step.destination]
        warnings = []
        for _, each in runs:
            files += [self._save(file, file.name) for file in each.extra_files]
            warnings += each.warnings
        warnings = list(dict.fromkeys(warnings))
        if len(warnings) > _MAX_WARNINGS:
            warnings[_MAX_WARNINGS:] = [f"And {len(warnings) - _MAX_WARNINGS} more like these."]
        if len(files) > _MAX_FILES:
            warnings.append(f'{len(files):,} files were written; "files" has the first of them.')
        reply = without_none(
            row_count=result.row_count,
            files=files[:_MAX_FILES] or None,
            messages=_messages(step, result) or None,
            warnings=warnings,
            exit_code=result.exit_code,
            cached=result.cached or None,
        )
        return self._output(step, result.output, reply) | reply

    def _output(self, step: Step, output: Path, rest: dict[str, Any]) -> dict[str, str]:
        if step.call.command == "index" and not step.destination:
            return {"output": self._about_index()}
        if step.destination:
            return _preview(output) | {"output_file": self.folders.display(step.destination)}
        if (text := self._inline(output, rest)) is not None:
            return {"output": text}
        stem = Path(step.inputs[0].names[-1]).stem if step.inputs else "qsv"
        name = safe_file_name(f"{stem}_{step.call.command}") + step.suffix
        return _preview(output) | {"output_file": self._save(output, name)}

    def _inline(self, output: Path, rest: dict[str, Any]) -> str | None:
        budget = self.host.max_result_bytes
        limit = budget // 2
        if self.settings.max_inline_bytes is not None:
            limit = min(limit, self.settings.max_inline_bytes)
        if output.suffix in BINARY or output.stat().st_size > limit:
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


def without_none(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _messages(step: Step, result: StepResult) -> str:
    call = step.call
    if call.command == "sortcheck" and result.exit_code == 0:
        return result.messages or "sorted"
    if call.command in ("search", "searchset") and call.has("quick"):
        if result.exit_code:
            return "No match."
        return f"First match: row {result.messages or 'not shown'}."
    return result.messages


def _preview(output: Path) -> dict[str, str]:
    if output.suffix in BINARY:
        return {}
    with output.open("rb") as stream:
        head = stream.read(_PREVIEW_BYTES + 1)
    lines = head.splitlines(keepends=True)
    if len(head) > _PREVIEW_BYTES and len(lines) > 1:
        lines.pop()  # it is cut short
    return {"preview": b"".join(lines[:_PREVIEW_LINES]).decode(errors="ignore")}
