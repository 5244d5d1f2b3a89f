"""What a call does with each column of an input, as far as its arguments tell."""

import re
from collections.abc import Sequence

from mcp_host.tabular import Use
from mcp_host_qsv.commands.calls import Call
from mcp_host_qsv.commands.traits import input_mode

_BY_KEY = ("frequency", "dedup", "extdedup", "search", "searchset", "partition", "implode")
_WITH_KEYS = ("join", "joinp", "exclude", "diff", "pivotp")
_ORDERING = ("sort", "sortcheck", "stats", "moarstats", "pragmastat")
_ALL_COLUMNS = re.compile(
    r"(?i)(\b(select|distinct|all)|[,.])\s*\*|\b(columns|natural)\b|\.sql\s*$"
)
# What stands before or after a name in SQL. The name may have quotes and a table's name.
_NAME = r"(?:\w+\.)?\"?(?<!\w){}(?!\w)\"?"
_IN_SQL = {
    Use.ORDER: rf"\border\s+by\b[^;)]*?{_NAME}|\b(?:min|max|least|greatest|median)\s*\(\s*{_NAME}"
    rf"|{_NAME}\s*(?:<(?!>)|>|between\b)|(?:<=?|(?<!<)>=?)\s*{_NAME}",
    Use.SUM: rf"\b(?:sum|avg|median|stddev|variance)\s*\([^;]{{0,12}}?{_NAME}",
    Use.KEY: rf"\b(?:where|group\s+by|having|on|using|distinct|partition\s+by)\b[^;]*?{_NAME}",
}


def uses_of(call: Call, arguments: str, names: Sequence[str]) -> dict[str, Use]:
    """`arguments` is all that the caller wrote."""
    reads = Use.SHOW | Use.VALUE if input_mode(call) == "values" else Use.SHOW
    if call.command == "datefmt" and (call.has("prefer_dmy") or "prefer_dmy" in call.switched_off):
        reads = Use.SHOW  # the flag settles the order of day and month
    if call.command in ("count", "headers", "index"):
        return {}
    if call.command == "sqlp":
        return _in_sql(arguments, names, reads)
    named = [name for name in names if mentions(arguments, name)]
    selected = _selected(call, names)
    if call.command in ("stats", "frequency", "select"):
        uses = dict.fromkeys(selected, reads)
    else:
        uses = dict.fromkeys(
            named if call.command == "pivotp" and call.has("values") else names, reads
        )
    if call.command in _BY_KEY:
        uses |= dict.fromkeys(selected, reads | Use.KEY)
    elif call.command in _WITH_KEYS:
        uses |= dict.fromkeys(named, reads | Use.KEY)
    elif call.command in _ORDERING and not call.has("random", "natural"):
        sorts_rows = call.command.startswith("sort") and not call.has("select")
        uses |= dict.fromkeys(names[:1] if sorts_rows else selected, reads | Use.ORDER)
    for name in filter(names.__contains__, call.text("values").split(",")):
        uses[name] = reads if call.text("agg") in ("len", "first", "last") else reads | Use.SUM
    return uses


def mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _selected(call: Call, names: Sequence[str]) -> list[str]:
    """All, unless the call lists some by name or by position."""
    text = call.text("select") or call.text("selection") or call.text("column")
    parts = [text] if text in names else text.split(",")
    by_position = {str(number): name for number, name in enumerate(names, 1)}
    selected = [part if part in names else by_position.get(part, "") for part in parts]
    return selected if all(selected) else list(names)


def _in_sql(sql: str, names: Sequence[str], reads: Use) -> dict[str, Use]:
    uses = dict.fromkeys(names, reads) if _ALL_COLUMNS.search(sql) else {}
    orders_by_place = re.search(r"(?i)\border\s+by\s+(\d|all\b)", sql)
    for name in filter(lambda name: mentions(sql, name), names):
        uses[name] = reads | Use.ORDER if orders_by_place else reads
        for use, pattern in _IN_SQL.items():
            if re.search(pattern.replace("{}", re.escape(name)), sql, re.IGNORECASE):
                uses[name] |= use
    return uses
