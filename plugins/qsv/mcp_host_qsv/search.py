"""Finding a command by what it does: BM25 over the commands' own help."""

import math
import re
from collections import Counter
from typing import Any

from mcp_host_qsv import policy
from mcp_host_qsv.binary import Binary
from mcp_host_qsv.settings import Settings
from mcp_host_qsv.usage import Usage, first_sentence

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
_SATURATION = 1.2


def rank(binary: Binary, query: str) -> list[Usage]:
    usages = binary.usages(name for name in binary.commands if name not in policy.INTERACTIVE)
    words = [word for word in _words(query) if word not in _FILLER] or _words(query)
    words += [_SYNONYMS[w] for word in words for w in {word, word.rstrip("s")} if w in _SYNONYMS]
    scores = {name: 6.0 * (name in words) for name in usages}
    for weight, texts in (
        (2, {n: f"{n} {binary.commands[n]} {first_sentence(u.text)}" for n, u in usages.items()}),
        (1, {name: usage.text for name, usage in usages.items()}),
    ):
        documents = {name: Counter(map(_stem, _words(text))) for name, text in texts.items()}
        average = sum(document.total() for document in documents.values()) / len(documents)
        for stem in set(map(_stem, words)):
            having = {name: counts for name, counts in documents.items() if stem in counts}
            rarity = math.log(1 + (len(documents) - len(having) + 0.5) / (len(having) + 0.5))
            for name, counts in having.items():
                damping = _SATURATION * (0.25 + 0.75 * counts.total() / average)
                score = rarity * counts[stem] * (1 + _SATURATION) / (counts[stem] + damping)
                scores[name] += weight * score
    return [usages[name] for name in sorted(scores, key=lambda name: -scores[name]) if scores[name]]


def describe(usage: Usage, summary: str, settings: Settings) -> dict[str, Any]:
    options = {
        flag.name: f"{f'<{flag.placeholder}>' if flag.placeholder else 'true:'} "
        + first_sentence(flag.description)[:100]
        + (f" [{flag.default}]" if flag.default else "")
        for flag in usage.flags.values()
        if flag.name not in _UNLISTED
    }
    off = policy.refusal(policy.needs_of_command(usage), settings)
    return {
        "command": usage.command,
        "summary": summary,
        "usage": [form.text for form in usage.forms],
        "args": [*["subcommand"] * bool(usage.subcommands), *usage.positionals],
        "options": options,
    } | ({"unavailable": f"It {off}"} if off else {})


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())


def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(ing|ed|es|s|e)$", "", word)[:6]
