"""The statement check: the second guard. DuckDB's own parser says what a text would do."""

import json
import re
from itertools import pairwise
from typing import Any, NamedTuple

import duckdb
from duckdb import DuckDBPyConnection as Cursor

from mcp_host import ToolError

_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "CTE_NODE", "RECURSIVE_CTE_NODE"}
# An allow-list, because other table functions read files, run SQL from a string or change settings.
_READING_TABLE_FUNCTIONS = re.compile(
    r"(duckdb|pragma)_\w+|range|generate_series|unnest|repeat|repeat_row|json_each|json_tree"
    r"|histogram|histogram_values|summary|pg_timezone_names|icu_calendar_names|test_all_types"
)
_SIDE_EFFECT_FUNCTIONS = {"nextval", "setval", "write_log", "json_serialize_plan"}
_WRITING_WORDS = {"copy", "insert", "update", "delete", "merge", "truncate"}
# Without a bracket there is no WITH and no call, and without a quote or a dot no file name.
_BARE = re.compile(r"[\w\s,*=<>?]*", re.ASCII)
_FILE_NAME = re.compile(
    r".*[/\\].*|.*\.(csv|tsv|parquet|json|jsonl|ndjson|gz|zst|xlsx|db|ddb|duckdb)", re.IGNORECASE
)


class _Token(NamedTuple):
    start: int
    """In bytes of UTF-8."""
    word: str


class CheckedQuery(NamedTuple):
    text: str
    """Without semicolons, so that it can stand in brackets."""
    is_select: bool


def check_read_only(cursor: Cursor, text: str) -> CheckedQuery:
    """Refuse all but one statement that only reads."""
    kind = _kind(cursor, text)
    if ";" in text:
        encoded = bytearray(text.encode())
        for token in _tokens(text):
            if token.word == ";":
                encoded[token.start] = ord(" ")
        text = encoded.decode()
    # The EXPLAIN of a PIVOT without IN counts as MULTI.
    if kind == "EXPLAIN" or (kind == "MULTI" and _tokens(text)[0].word == "explain"):
        check_read_only(cursor, _explained(cursor, text))
    elif kind == "SELECT":
        if not _BARE.fullmatch(text):
            _check_tree(cursor, text)
    elif kind == "MULTI":
        _check_pivot(cursor, text)
    elif kind in ("PRAGMA", "CALL"):
        raise _refusal(kind, "Use the table function instead, as in FROM pragma_table_info('t').")
    else:
        raise _refusal(f"This {kind} statement" if kind else "This statement")
    return CheckedQuery(text, kind == "SELECT")


def serialize(cursor: Cursor, text: str) -> str:
    """The statement's syntax tree as JSON."""
    query = "SELECT system.main.json_serialize_sql(?, skip_empty := true, skip_null := true)"
    return str(cursor.execute(query, [text]).fetchall()[0][0])


def _kind(cursor: Cursor, text: str) -> str:
    statements = cursor.extract_statements(text)
    if not statements:
        raise ToolError("The query is empty. Send one statement, such as SHOW TABLES.")
    if len(statements) > 1:
        raise ToolError(f"The query has {len(statements)} statements. Send one at a time.")
    try:
        return str(statements[0].type.name)
    except ValueError:  # CONNECT, for one, has no name in Python
        return ""


def _explained(cursor: Cursor, text: str) -> str:
    """The statement after EXPLAIN, ANALYZE and any options in brackets."""
    tokens = _tokens(text)[1:]
    if tokens[0].word in ("analyze", "analyse"):
        tokens = tokens[1:]
    rest = text.encode()[tokens[0].start :].decode()
    try:
        cursor.extract_statements(rest)
    except duckdb.ParserException:
        for token, following in pairwise(tokens):
            if token.word == ")":
                return text.encode()[following.start :].decode()
    return rest


def _check_tree(cursor: Cursor, text: str) -> None:
    """A SELECT can hold a COPY in its WITH, and can call functions that do more than read."""
    nodes: list[dict[str, Any]] = []

    def collect(node: dict[str, Any]) -> dict[str, Any]:
        nodes.append(node)
        return node

    tree = json.loads(serialize(cursor, text), object_hook=collect)
    if tree["error"]:
        raise _refusal("This statement", tree["error_message"])
    for node in nodes:
        kind = str(node.get("type"))
        if kind.endswith("_NODE") and kind not in _READING_NODES:
            raise _refusal(kind.partition("_")[0])
        if kind == "TABLE_FUNCTION":
            _check_table_function(cursor, node["function"].get("function_name", "").lower())
        elif kind == "FUNCTION" and node["function_name"].lower() in _SIDE_EFFECT_FUNCTIONS:
            raise _refusal(f"{node['function_name']}()")
        elif kind == "BASE_TABLE":
            _check_table(cursor, node["qualified_name"]["path"], nodes)


def _check_table_function(cursor: Cursor, name: str) -> None:
    if _READING_TABLE_FUNCTIONS.fullmatch(name):
        return
    is_own_macro = (
        "SELECT bool_and(NOT internal) FROM duckdb_functions() WHERE lower(function_name) = ?"
    )
    if not cursor.execute(is_own_macro, [name]).fetchall()[0][0]:
        raise _file_refusal(f"The table function {name}()")


def _check_table(cursor: Cursor, path: list[str], nodes: list[dict[str, Any]]) -> None:
    """DuckDB opens a file for a name such as 'a.csv', unless there is a table of that name."""
    if not _FILE_NAME.fullmatch(".".join(path)):
        return
    tables = cursor.execute("SELECT table_name FROM information_schema.tables").fetchall()
    known = [name for (name,) in tables] + [node["key"] for node in nodes if "key" in node]
    if path[-1].lower() not in (str(name).lower() for name in known):
        raise _file_refusal(f"Reading '{'.'.join(path)}' by its path")


def _check_pivot(cursor: Cursor, text: str) -> None:
    """A PIVOT without IN has no syntax tree to read, so its tokens are checked."""
    try:
        cursor.extract_statements(f"FROM (\n{text}\n)")
    except duckdb.ParserException:
        raise _refusal("This statement") from None
    listing = "SELECT function_name FROM duckdb_functions() WHERE function_type LIKE 'table%'"
    table_functions = {name for (name,) in cursor.execute(listing).fetchall()}
    words = ["(", *(token.word for token in _tokens(text)), ")"]
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        if word in _WRITING_WORDS and before in ("(", ")") and after not in (")", ","):
            raise _refusal(word.upper(), "If that is the name of a column, put it in quotes.")
        name = word.strip("\"'")
        if after == "(" and name in _SIDE_EFFECT_FUNCTIONS:
            raise _refusal(f"{name}()")
        if after == "(" and name in table_functions:
            _check_table_function(cursor, name)


def _tokens(text: str) -> list[_Token]:
    encoded, found = text.encode(), duckdb.tokenize(text)
    ends = [start for start, _ in found[1:]] + [len(encoded)]
    tokens = []
    for (start, kind), end in zip(found, ends, strict=False):
        if kind != duckdb.token_type.comment:
            word = encoded[start:end].decode(errors="replace")
            tokens.append(_Token(start, word.strip().lower()))
    return tokens


def _refusal(what: str, advice: str = "") -> ToolError:
    return ToolError(
        f"{what} is refused: this server only reads. It runs SELECT, WITH, FROM, VALUES, DESCRIBE, "
        f"SUMMARIZE, SHOW, PIVOT and EXPLAIN. {advice}".strip()
    )


def _file_refusal(what: str) -> ToolError:
    return ToolError(
        f"{what} is refused: a query reads only its tables. To read a file, "
        'call query_files with files={"t": "path"} and select from t.'
    )
