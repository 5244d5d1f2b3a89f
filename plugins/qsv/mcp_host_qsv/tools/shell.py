"""A pipeline as a line for a POSIX shell."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from mcp_host_qsv.commands.calls import Value, as_list
from mcp_host_qsv.commands.traits import NEEDS_A_FILE
from mcp_host_qsv.planning.steps import PREVIOUS, Step


def shell_line(steps: Sequence[Step], output_file: str | None) -> str:
    line = ending = ""
    for number, step in enumerate(steps):
        is_piped = step.call.command not in NEEDS_A_FILE
        between = f"qsv-step-{number}.csv"
        values: dict[str, Value] = {}
        for name, value in step.original.values.items():
            texts = as_list(value)
            if is_piped and texts == [PREVIOUS]:
                continue
            values[name] = [text.replace(PREVIOUS, between) for text in texts]
        if output_file and step.destination:
            if step.call.has("output"):
                values["output"] = output_file
            else:
                ending = f" > {shlex.quote(output_file)}"
        if number:
            line += " | " if is_piped else f" > {between} && "
        line += shlex.join(["qsv", *replace(step.original, values=values).argv()])
    return line + ending
