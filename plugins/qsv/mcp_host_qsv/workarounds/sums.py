"""Making sums in SQL exact. qsv adds floats, so a balanced journal would not sum to zero.

The columns stay floats, since Polars rounds a product or a quotient of decimals to their scale.
"""

import re
from collections.abc import Mapping, Sequence

_TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|\d*\.\d+\w*|\w+|.""", re.DOTALL)
_MOST_DECIMALS = 12
# What may stand before a bracket without making a new fraction.
_EXACT_CALLS = frozenset(
    {"sum", "count", "min", "max", "abs", "coalesce", "ifnull", "nullif", "if", "least", "greatest"}
    | {"select", "from", "join", "on", "using", "where", "by", "having", "over", "as", "in"}
    | {"and", "or", "not", "case", "when", "then", "else", "round", "lower", "upper", "substr"}
)


def exact_sums(sql: str, scales: Mapping[str, int]) -> str:
    """`scales` has the decimals of each column that has any."""
    tokens = _TOKEN.findall(sql)
    places = [at for at, token in enumerate(tokens) if not _is_space(token)]
    words = [tokens[at] for at in places]
    folded = [word.lower() for word in words]
    # A subquery can give a column's name to any value.
    is_nested = folded.count("select") > 1 or any(word.startswith("read_") for word in folded)
    for start in range(len(words)):
        if folded[start : start + 2] != ["sum", "("]:
            continue
        end = _closing(words, start + 1)
        argument = words[start + 2 : end]
        scale = _most_decimals(words if is_nested else argument, scales)
        if scale and any(word.strip('"') in scales for word in argument):
            tokens[places[start]] = "CAST(" + tokens[places[start]]
            tokens[places[start + 1]] += "CAST("
            tokens[places[end]] = f" AS DECIMAL(38, {scale})){tokens[places[end]]}"
            tokens[places[_end_of_window(folded, end)]] += " AS DOUBLE)"
    return "".join(tokens)


def _is_space(token: str) -> bool:
    return token.isspace() or token.startswith(("--", "/*"))


def _closing(words: Sequence[str], opening: int) -> int:
    depth = 0
    for at in range(opening, len(words)):
        depth += {"(": 1, ")": -1}.get(words[at], 0)
        if not depth:
            return at
    return len(words) - 1


def _end_of_window(words: Sequence[str], end: int) -> int:
    """Where a call ends, with the OVER that follows it."""
    return _closing(words, end + 2) if list(words[end + 1 : end + 2]) == ["over"] else end


def _most_decimals(words: Sequence[str], scales: Mapping[str, int]) -> int:
    """That any value computed by these words can have; 0 if there is no bound."""
    scale = products = 0
    for before, word in zip(["", *words], words, strict=False):
        is_call = word == "(" and before.isidentifier()
        has_exponent = re.fullmatch(r"[\d.]+[eE]\d*", word)
        if word in ("/", "^") or has_exponent or (is_call and before.lower() not in _EXACT_CALLS):
            return 0
        if word == "*" and before.lower() not in ("(", ",", ".", "select"):
            products += 1
        if re.fullmatch(r"\d*\.\d+", word):
            scale = max(scale, len(word.partition(".")[2]))
        scale = max(scale, scales.get(word.strip('"`'), 0))
    most = scale << products
    return most if most <= _MOST_DECIMALS else 0
