"""The work behind the tools that run commands: check every step, run them, reply."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from mcp_host import Context, Host, ToolError, tabular
from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.commands import policy
from mcp_host_qsv.inputs.files import WORKBOOKS
from mcp_host_qsv.inputs.folders import Folders
from mcp_host_qsv.inputs.references import References
from mcp_host_qsv.planning.planner import plan
from mcp_host_qsv.planning.steps import PREVIOUS, Request, Step
from mcp_host_qsv.running.outputs import OutputWriter
from mcp_host_qsv.running.replies import ReplyBuilder, without_none
from mcp_host_qsv.running.results import StepResult
from mcp_host_qsv.running.runner import StepRunner
from mcp_host_qsv.settings import Settings
from mcp_host_qsv.tools.shell import shell_line

_COMMON = (
    "input_file",
    "output_file",
    "overwrite",
    "spreadsheet_formula_policy",
    "sheet",
    "read_options",
)


@dataclass(frozen=True)
class Executor:
    binary: Binary
    host: Host
    settings: Settings
    folders: Folders
    cache_counts: Counter[str]
    context: Context

    def command(self, command: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """Run one command. `given` holds the common arguments and the command's own, by name."""
        values = dict(given)
        if str(values.pop("help", False)).lower() == "true":
            name = _command_name(command).partition(" ")[0]
            policy.refuse_interactive(name)
            return {"output": self.binary.usage(name).text}
        started, request = time.monotonic(), _request(command, values)
        step = self._plan(request, request.output_file)
        _refuse_unused_sheet(request, [step])
        with self.host.cache.scratch() as folder:
            result = self._run(step, folder, None)
            reply = self._finish([(step, result)], request)
        return reply | {"duration_ms": _elapsed_ms(started)}

    def pipeline(
        self, steps: Sequence[Mapping[str, Any]], given: Mapping[str, Any], show_shell: bool
    ) -> dict[str, Any]:
        limit = self.settings.max_pipeline_steps
        if not 1 <= len(steps) <= limit:
            raise ToolError(
                f"A pipeline has 1 to {limit} steps (qsv.max_pipeline_steps), not {len(steps)}."
            )
        started, whole = time.monotonic(), _request("", dict(given))
        planned = self._plan_all(steps, whole)
        _refuse_unused_sheet(whole, planned)
        runs: list[tuple[Step, StepResult]] = []
        with self.host.cache.scratch() as scratch:
            for number, step in enumerate(planned, 1):
                with _errors_name_step(number, step.call.label):
                    folder = scratch / str(number)
                    folder.mkdir()
                    previous = runs[-1][1] if runs else None
                    runs.append((step, self._run(step, folder, previous)))
                if number > 1:
                    _discard_inputs(*runs[-2])
            reply = self._finish(runs, whole)
        reply["steps"] = [_summary(step, result) for step, result in runs]
        if show_shell:
            reply["shell"] = shell_line(planned, whole.output_file)
        return reply | {"duration_ms": _elapsed_ms(started)}

    def _plan_all(self, steps: Sequence[Mapping[str, Any]], whole: Request) -> list[Step]:
        planned: list[Step] = []
        for number, given in enumerate(steps, 1):
            is_last = number == len(steps)
            request = replace(
                whole,
                command=_command_name(given["command"]),
                values=given.get("params") or {},
                input_file=PREVIOUS if planned else whole.input_file,
                output_file=whole.output_file if is_last else None,
                is_last=is_last,
            )
            if planned and planned[0].inputs and (source := planned[0].inputs[0].source):
                request = replace(request, stem=source.stem)
            with _errors_name_step(number, request.command):
                planned.append(self._plan(request, whole.output_file))
                call = planned[-1].call
                if not is_last and (planned[-1].suffix != ".csv" or call.command == "fmt"):
                    raise ToolError("its output is not plain CSV, so it can only be the last step.")
        return planned

    def _plan(self, request: Request, final_output: str | None) -> Step:
        if request.command == "excel" and request.sheet is not None:
            request = replace(request, values={"sheet": request.sheet, **request.values})
        tables = tabular.Tables(self.host, self.context)
        references = References(self.folders, tables, request.sheet, final_output)
        return plan(request, self.binary, references, self.settings)

    def _run(self, step: Step, folder: Path, previous: StepResult | None) -> StepResult:
        services = self.binary, self.host, self.settings, self.context, self.cache_counts
        return StepRunner(step, folder, previous, *services).run()

    def _finish(self, runs: Sequence[tuple[Step, StepResult]], request: Request) -> dict[str, Any]:
        policy = request.spreadsheet_formula_policy
        writer = OutputWriter(self.host, self.context, request.overwrite, policy)
        written = writer.write(runs)
        return ReplyBuilder(self.host, self.folders, self.settings).build(runs, written)


def _command_name(command: str) -> str:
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
    if common.get("spreadsheet_formula_policy", "escape") not in get_args(tabular.Policy):
        raise ToolError('"spreadsheet_formula_policy" is "escape", "reject" or "preserve".')
    own = {name: value for name, value in values.items() if name not in _COMMON}
    return Request(_command_name(command), own, **common)


def _refuse_unused_sheet(request: Request, steps: Sequence[Step]) -> None:
    if request.sheet is None:
        return
    for step in steps:
        if any(each.source and each.source.format in WORKBOOKS for each in step.inputs):
            return
    raise ToolError('"sheet" was given, but no input is a workbook. Leave it out.')


@contextmanager
def _errors_name_step(number: int, command: str) -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        message = f"Step {number} ({command}): {error}"
        if "Nothing was changed" not in message:
            message += " Nothing was written."
        raise ToolError(message) from None


def _discard_inputs(step: Step, result: StepResult) -> None:
    """Keep the disk from holding every step's output at once."""
    result.output.unlink()
    for each in step.inputs:
        for name in each.names:
            (result.output.parent / name).unlink(missing_ok=True)


def _summary(step: Step, result: StepResult) -> dict[str, Any]:
    messages = result.messages[-200:] or None
    return without_none(command=step.call.label, row_count=result.row_count, messages=messages)


def _elapsed_ms(started: float) -> int:
    return round((time.monotonic() - started) * 1000)
