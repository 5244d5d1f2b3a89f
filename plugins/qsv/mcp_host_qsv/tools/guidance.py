"""Advice on the tools, and the two prompts."""

import json
from collections.abc import Callable

from mcp_host import Hint

HINTS = [
    Hint("qsv_select", "pattern", 'selection ["id","net-price"], or "1-4", "!notes", "/^q/".'),
    Hint("qsv_stats", "use_when", "For a statistical overview."),
    Hint("qsv_stats", "use_when", "For exact sums, prefer [[summarize_csv]]."),
    Hint("qsv_sqlp", "use_when", "Prefer [[query_files]]: it is exact."),
    Hint("qsv_joinp", "use_when", "For asof and anti joins. For plain ones, [[merge_csv]]."),
    Hint("qsv_command", "use_when", "For what [[query_csv]] and its kin cannot do."),
    Hint("qsv_list_files", "use_when", "Names only. For their contents, use [[describe_files]]."),
    Hint(
        "qsv_stats",
        "performance",
        "Streams and is cached; median, quartiles, cardinality and everything load whole columns.",
    ),
    Hint("qsv_moarstats", "performance", "advanced and bivariate load whole columns."),
    Hint(
        "qsv_index",
        "performance",
        "Automatic over 10 MiB. Speeds up count, slice, sample, stats, frequency and search.",
    ),
    Hint("qsv_search", "use_when", "To compare numbers, prefer [[qsv_sqlp]]."),
    Hint("qsv_frequency", "caution", "Top 10 unless limit is set; 0 gives all."),
    Hint("qsv_frequency", "performance", "Holds every distinct value in memory."),
    Hint("qsv_slice", "pattern", "start -5 gives the last five."),
    Hint(
        "qsv_sqlp", "pattern", "SELECT a, sum(b) FROM _t_1 GROUP BY a. Files in input are _t_2..."
    ),
    Hint(
        "qsv_sqlp",
        "caution",
        "7/2 is 3; decimals are floats, but for sums; dates are text unless try_parsedates.",
    ),
    Hint("qsv_sqlp", "performance", "May load whole files."),
    Hint("qsv_joinp", "caution", 'Repeated keys multiply rows; validate "manytoone" checks.'),
    Hint("qsv_joinp", "performance", "Loads both files."),
    Hint("qsv_cat", "caution", "rows goes by position, rowskey by column name."),
    Hint(
        "qsv_cat",
        "pattern",
        'input may be a folder; group "fstem" with rowskey adds the file\'s name.',
    ),
    Hint("qsv_joinp", "caution", "Keys are compared as text."),
    Hint("qsv_command", "use_when", "Find the command with [[qsv_search_tools]]."),
    Hint(
        "qsv_command",
        "performance",
        "sort, dedup, reverse, table and transpose load the whole file.",
    ),
    Hint(
        "qsv_pipeline",
        "pattern",
        '[{"command":"search","params":{"regex":"x"}},{"command":"stats"}]',
    ),
]

_BY_REGION = "SELECT region, sum(amount) AS total FROM _t_1 GROUP BY region ORDER BY total DESC"
_TOP_FIVE = [
    {"command": "sort", "params": {"select": "amount", "numeric": True, "reverse": True}},
    {"command": "slice", "params": {"len": 5}},
]
_SALES = {"input_file": "sales.csv"}
EXAMPLES: list[tuple[str, str, dict[str, object]]] = [
    ("See the data files", "qsv_list_files", {}),
    ("Profile every column", "qsv_stats", {**_SALES, "cardinality": True}),
    ("Commonest values", "qsv_frequency", {**_SALES, "select": "region"}),
    ("Filter rows", "qsv_search", {**_SALES, "regex": "North", "select": "region"}),
    ("Totals by group", "qsv_sqlp", {**_SALES, "sql": _BY_REGION}),
    (
        "Join a sheet of a workbook",
        "qsv_joinp",
        {**_SALES, "columns1": "region", "input2": "targets.xlsx#2025", "columns2": "region"},
    ),
    ("Top five", "qsv_pipeline", {**_SALES, "steps": _TOP_FIVE, "output_file": "top.csv"}),
    ("Save as Excel", "qsv_command", {"command": "to xlsx", **_SALES, "output_file": "sales.xlsx"}),
    ("Find a command", "qsv_search_tools", {"query": "remove duplicate rows"}),
]


def examples(serves: Callable[[str], bool]) -> str:
    lines = ["Show me how to use qsv on my own files, along these lines:"]
    for purpose, tool, arguments in EXAMPLES:
        if serves(tool):
            lines.append(f"- {purpose}: {tool} {json.dumps(arguments)}")
    return "\n".join(lines)


def welcome(version: str, folder: str, files: list[str], notices: list[str]) -> str:
    return "\n".join(
        [
            f"qsv {version} is ready to work on the files in {folder}.",
            f"Data files there: {', '.join(files) or 'none yet'}.",
            "It reads CSV and other delimited text, Excel, ODS, JSON and JSONL, and changes no "
            "input. A large result comes back as a file that the next tool can read.",
            *notices,
            "Tell me in a few lines what is in these files, and suggest questions to ask of them.",
        ]
    )
