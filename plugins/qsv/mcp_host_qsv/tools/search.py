"""Finding a command by what it does: a full-text search of the commands' own help."""

import re
import sqlite3
from collections import defaultdict
from contextlib import closing
from typing import Any

from mcp_host_qsv.binary.program import Binary
from mcp_host_qsv.binary.usage import Flag, Usage, first_sentence
from mcp_host_qsv.commands import policy
from mcp_host_qsv.settings import Settings

# What analysts say, and the word that qsv's help uses.
_SYNONYMS = {
    "duplicate": "dedup",
    "unique": "dedup",
    "filter": "search",
    "grep": "search",
    "merge": "join",
    "lookup": "join",
    "vlookup": "join",
    "stack": "cat",
    "append": "cat",
    "combine": "cat",
    "compare": "diff",
    "average": "stats",
    "group": "sqlp",
    "unpivot": "transpose",
    "anonymize": "pseudo",
    "export": "to",
}
_FILLER = frozenset({"a", "an", "the", "of", "in", "to", "by", "and", "for", "my", "from", "into"})
_UNLISTED = frozenset({"output", "progressbar", "in_place"})
_SUMMARY_WEIGHT = 2
_NAME_BONUS = 6


def rank(binary: Binary, query: str) -> list[Usage]:
    usages = binary.usages(name for name in binary.commands if name not in policy.INTERACTIVE)
    terms = _terms(query)
    if not terms:
        return []
    summaries = {}
    for name, usage in usages.items():
        summaries[name] = f"{name} {binary.commands[name]} {first_sentence(usage.text)}"
    # Scored apart, or a long help would count against a summary that matches.
    scores = defaultdict(float, _bm25({name: each.text for name, each in usages.items()}, terms))
    for name, score in _bm25(summaries, terms).items():
        scores[name] += _SUMMARY_WEIGHT * score
    for name in usages.keys() & terms:
        scores[name] += _NAME_BONUS
    return [usages[name] for name in sorted(scores, key=lambda name: -scores[name])]


def _bm25(texts: dict[str, str], terms: list[str]) -> dict[str, float]:
    """The score of each text that holds any of the terms."""
    any_term = " OR ".join(f'"{term}"' for term in terms)
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(
            "CREATE VIRTUAL TABLE texts USING fts5(name UNINDEXED, text, tokenize=porter)"
        )
        index.executemany("INSERT INTO texts VALUES (?, ?)", texts.items())
        return dict(index.execute("SELECT name, -rank FROM texts(?)", [any_term]))


def describe(usage: Usage, summary: str, settings: Settings) -> dict[str, Any]:
    flags = [flag for flag in usage.flags.values() if flag.name not in _UNLISTED]
    description = {
        "command": usage.command,
        "summary": summary,
        "usage": [form.text for form in usage.forms],
        "args": usage.argument_names,
        "options": {flag.name: _describe_flag(flag) for flag in flags},
    }
    if refusal := policy.refusal(policy.needs_of_command(usage), settings):
        description["unavailable"] = f"It {refusal}"
    return description


def _describe_flag(flag: Flag) -> str:
    value = f"<{flag.placeholder}>" if flag.placeholder else "true:"
    text = f"{value} {first_sentence(flag.description)[:100]}"
    if flag.default:
        text += f" [{flag.default}]"
    return text


def _terms(query: str) -> list[str]:
    words = re.findall(r"[a-z0-9]+", query.lower())
    words = [word for word in words if word not in _FILLER] or words
    terms = list(words)
    for word in words:
        if synonym := _SYNONYMS.get(word) or _SYNONYMS.get(word.rstrip("s")):
            terms.append(synonym)
    return list(dict.fromkeys(terms))
