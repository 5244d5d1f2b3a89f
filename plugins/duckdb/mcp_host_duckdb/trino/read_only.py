"""Sending only reading statements to Trino. Its own access control is the real guard.

Trino's grammar decides the kind of a statement by its first word: a WITH holds only queries.
"""

import re

from mcp_host import ToolError

_TOKEN = re.compile(
    r"""(?P<skipped>\s+|--[^\r\n]*|/\*.*?(?:\*/|\Z))|(?:'[^']*')+|(?:"[^"]*")+|\w+|.""", re.DOTALL
)
_READING_WORDS = {"select", "with", "values", "table", "(", "show", "describe", "desc"}
# These two read tokens joined by spaces.
_EXPLAIN = re.compile(r"^explain (analyze )?(verbose )?(\( (type|format) [^)]*\) )?")
_TABLE_FUNCTION = re.compile(r"\btable \( ((?:\w+ \. )*\w+) \(")
# Others, such as a connector's system.query, pass any SQL on to another database.
_READING_TABLE_FUNCTIONS = {"sequence", "exclude_columns"}


def check_read_only(text: str) -> str:
    """Return the text without a last semicolon if it is one reading statement, else refuse."""
    tokens = [token for token in _TOKEN.finditer(text) if not token["skipped"]]
    while tokens and tokens[-1][0] == ";":
        text = text[: tokens.pop().start()]
    words = [_normalize(token[0]) for token in tokens]
    if not words:
        raise ToolError("The query is empty. Send one statement, such as SHOW TABLES.")
    if ";" in words:
        raise ToolError("The query has several statements. Send one at a time.")
    statement = " ".join(words)
    first = _EXPLAIN.sub("", statement).partition(" ")[0]
    if first not in _READING_WORDS:
        raise _refusal(f"This {first.upper()} statement")
    for call in _TABLE_FUNCTION.finditer(statement):
        if call[1] not in _READING_TABLE_FUNCTIONS:
            raise _refusal("A connector's table function")
    return text


def _normalize(token: str) -> str:
    """A word in lower case. What is quoted cannot be taken for one."""
    return "quoted" if token[0] in "'\"" else token.lower()


def _refusal(what: str) -> ToolError:
    return ToolError(
        f"{what} is refused: this server only reads. "
        "It runs SELECT, WITH, VALUES, DESCRIBE, SHOW and EXPLAIN."
    )
