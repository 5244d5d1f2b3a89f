"""The work behind the tools that run commands: check every step, run them, deliver."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mcp_host import Context, Host, ToolError
from mcp_host_qsv import policy
from mcp_host_qsv.binary import Binary
from mcp_host_qsv.conversions import WORKBOOKS
from mcp_host_qsv.folders import Folders
from mcp_host_qsv.plans import plan
from mcp_host_qsv.results import Delivery
from mcp_host_qsv.runs import Outcome, Run
from mcp_host_qsv.settings import Settings
from mcp_host_qsv.shell import shell_line
from mcp_host_qsv.steps import PREVIOUS, Request, Step

_COMMON = ("input_file", "output_file", "overwrite", "sheet", "read_options")


@dataclass(frozen=True)
class Toolkit:
    binary: Binary
    host: Host
    settings: Settings
    folders: Folders
    counts: Counter[str]
    context: Context

    def command(self, command: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """Run one command. `given` holds the common arguments and the command's own, by name."""
        values = dict(given)
        if str(values.pop("help", False)).lower() == "true":
            name = _bare(command).partition(" ")[0]
            policy.refuse_interactive(name)
            return {"output": self.binary.usage(name).text}
        started, request = time.monotonic(), _request(command, values)
        step = self._plan(request)
        _refuse_idle_sheet(request, [step])
        with self.host.cache.scratch() as folder:
            outcome = self._run(step, folder, None)
            reply = self._delivery(request).deliver([(step, outcome)])
        return reply | {"duration_ms": _since(started)}

    def pipeline(
        self, steps: Sequence[Mapping[str, Any]], given: Mapping[str, Any], show_shell: bool
    ) -> dict[str, Any]:
        most = self.settings.max_pipeline_steps
        if not 1 <= len(steps) <= most:
            raise ToolError(
                f"A pipeline has 1 to {most} steps (qsv.max_pipeline_steps), not {len(steps)}."
            )
        started, whole = time.monotonic(), _request("", dict(given))
        planned = self._plan_all(steps, whole)
        _refuse_idle_sheet(whole, planned)
        runs: list[tuple[Step, Outcome]] = []
        with self.host.cache.scratch() as scratch:
            for number, step in enumerate(planned, 1):
                with _naming(number, step.call.label):
                    folder = scratch / str(number)
                    folder.mkdir()
                    runs.append((step, self._run(step, folder, runs[-1][1] if runs else None)))
                if number > 1:
                    _discard_inputs(*runs[-2])
            reply = self._delivery(whole).deliver(runs)
        reply["steps"] = [_summary(step, outcome) for step, outcome in runs]
        if show_shell:
            reply["shell"] = shell_line(planned, whole.output_file)
        return reply | {"duration_ms": _since(started)}

    def _plan_all(self, steps: Sequence[Mapping[str, Any]], whole: Request) -> list[Step]:
        planned: list[Step] = []
        for number, given in enumerate(steps, 1):
            is_last = number == len(steps)
            request = replace(
                whole,
                command=_bare(given["command"]),
                values=given.get("params") or {},
                input_file=PREVIOUS if planned else whole.input_file,
                output_file=whole.output_file if is_last else None,
            )
            if planned and planned[0].inputs and (source := planned[0].inputs[0].source):
                request = replace(request, stem=source.stem)
            with _naming(number, request.command):
                planned.append(self._plan(request))
                call = planned[-1].call
                if not is_last and (planned[-1].suffix != ".csv" or call.command == "fmt"):
                    raise ToolError("its output is not plain CSV, so it can only be the last step.")
        return planned

    def _plan(self, request: Request) -> Step:
        if request.command == "excel" and request.sheet is not None:
            request = replace(request, values={"sheet": request.sheet, **request.values})
        return plan(request, self.binary, self.folders, self.settings)

    def _run(self, step: Step, folder: Path, previous: Outcome | None) -> Outcome:
        services = self.binary, self.host.cache, self.settings, self.context, self.counts
        return Run(step, folder, previous, *services).finish()

    def _delivery(self, request: Request) -> Delivery:
        return Delivery(self.host, self.folders, self.settings, request.overwrite)


def _bare(command: str) -> str:
    return command.strip().removeprefix("qsv").lstrip(" _")


def _request(command: str, values: dict[str, Any]) -> Request:
    common = {name: values.pop(name) for name in _COMMON if values.get(name) is not None}
    if isinstance(sheet := common.get("sheet"), int):
        common["sheet"] = str(sheet)
    if isinstance(options := common.get("read_options"), str):  # some clients send objects as text
        with suppress(ValueError):
            common["read_options"] = json.loads(options)
    for name, value in common.items():
        kind = {"overwrite": bool, "read_options": dict}.get(name, str)
        if not isinstance(value, kind) or value == PREVIOUS:
            raise ToolError(f'"{name}" cannot be {value!r:.60}.')
    own = {name: value for name, value in values.items() if name not in _COMMON}
    return Request(_bare(command), own, **common)


def _refuse_idle_sheet(request: Request, steps: Sequence[Step]) -> None:
    sources = [each.source for step in steps for each in step.inputs if each.source]
    if request.sheet is not None and not any(source.suffix in WORKBOOKS for source in sources):
        raise ToolError('"sheet" was given, but no input is a workbook. Leave it out.')


@contextmanager
def _naming(number: int, command: str) -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        raise ToolError(f"Step {number} ({command}): {error} Nothing was written.") from None


def _discard_inputs(step: Step, outcome: Outcome) -> None:
    """Keep the disk from holding every step's output at once."""
    outcome.output.unlink()
    for each in step.inputs:
        for name in each.names:
            (outcome.output.parent / name).unlink(missing_ok=True)


def _summary(step: Step, outcome: Outcome) -> dict[str, Any]:
    facts = {"row_count": outcome.row_count, "messages": outcome.messages[-200:] or None}
    return {"command": step.call.label} | {k: v for k, v in facts.items() if v is not None}


def _since(started: float) -> int:
    return round((time.monotonic() - started) * 1000)
