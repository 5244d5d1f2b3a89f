"""The calls that get a report's totals, which are otherwise left out."""

import re

from mcp_host.tabular import Label
from mcp_host_qsv.commands.calls import Call

_SHOW_OR_EDIT = ("slice", "table", "flatten", "edit")
_TEXT = r"'(?:[^']|'')*'"
_COMPARISON = re.compile(rf"(?i)(?<![!<>])(=|\bin\s*\(|\bi?like\b)((?:\s*{_TEXT}\s*,?)+)")
_NEGATION = re.compile(r"(?i)\bnot\b(?!\s+null)")


def only_shows(call: Call) -> bool:
    return call.command in ("slice", "table", "flatten", "headers", "index")


def shows_totals(call: Call) -> bool:
    return call.command in _SHOW_OR_EDIT


def labels_asked_for(call: Call) -> list[Label]:
    """The texts that the call positively matches."""
    if call.command == "search" and not call.has("invert_match"):
        words = re.sub(r"\(\?\w+\)|\\b|[\^$()]", "", call.text("regex")).split("|")
        return [Label(word, exact=call.has("exact")) for word in words]
    sql = call.text("sql") if call.command == "sqlp" else ""
    if _NEGATION.search(re.sub(_TEXT, "", sql)):
        return []
    labels = []
    for operator, texts in _COMPARISON.findall(sql):
        is_like = "like" in operator.lower()
        for text in re.findall(_TEXT, texts):
            labels.append(Label(text[1:-1].replace("''", "'").strip("%"), exact=not is_like))
    return labels
