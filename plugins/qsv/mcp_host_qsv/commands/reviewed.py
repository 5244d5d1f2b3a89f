"""Which of qsv's commands, subcommands and options have been reviewed: see `reviewed.txt`."""

import re
from importlib.resources import files

from mcp_host_qsv.commands.calls import Call

REVIEWED_VERSION = "22.0.1"


def _load() -> dict[str, frozenset[str]]:
    text = files(__package__).joinpath("reviewed.txt").read_text(encoding="utf-8")
    entries = re.findall(r"(?m)^(\w+):(.*(?:\n .*)*)", text)
    return {command: frozenset(names.split()) for command, names in entries}


REVIEWED = _load()


def is_reviewed(command: str, name: str) -> bool:
    return name in REVIEWED.get(command, ())


def unreviewed_parts(call: Call) -> list[str]:
    if call.command not in REVIEWED:
        return [call.command]
    names = [*call.label.split()[1:], *call.values]
    return [name for name in names if not is_reviewed(call.command, name)]
