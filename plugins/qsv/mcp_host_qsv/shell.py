"""A pipeline as a line for a POSIX shell."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from mcp_host_qsv.calls import Value, listed
from mcp_host_qsv.habits import NEEDS_A_FILE
from mcp_host_qsv.steps import PREVIOUS, Step


def shell_line(steps: Sequence[Step], output_file: str | None) -> str:
    line = ending = ""
    for number, step in enumerate(steps):
        is_piped = step.call.command not in NEEDS_A_FILE
        between = f"qsv-step-{number}.csv"
        values: dict[str, Value] = {
            name: [between if text == PREVIOUS else text for text in listed(value)]
            for name, value in step.asked.values.items()
            if not (is_piped and listed(value) == [PREVIOUS])
        }
        if output_file and step.destination:
            if step.call.has("output"):
                values["output"] = output_file
            else:
                ending = f" > {shlex.quote(output_file)}"
        if number:
            line += " | " if is_piped else f" > {between} && "
        line += shlex.join(["qsv", *replace(step.asked, values=values).words()])
    return line + ending
