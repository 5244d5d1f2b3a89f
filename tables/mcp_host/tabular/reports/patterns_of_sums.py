"""Rows that no word marks as totals, though their numbers do. They are only ever doubtful.

Small numbers add up by chance, so amounts are counted in steps: the largest number that divides
all of a column. The more steps a sum has, the less likely it is an accident.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, takewhile
from statistics import median
from typing import NamedTuple

from mcp_host.tabular.reports.cells import Row, Rows
from mcp_host.tabular.reports.sums import Number

_MOST_IN_A_GROUP = 500
_MOST_IN_A_FOOTER = 8
_MOST_LEVELS = 3
_GROUPS_FOR_A_STRAY = 4
_LEAST_ODDS, _LEAST_PART = 20, 3
_LEAST_STEPS = 300
_ROUNDED_FROM = 2000
_WHOLE = re.compile(r"(?i)\W*(all|alle|both|combined|overall|whole|net|netto|gross|brutto)\b.*")
_AVERAGE = r"average|avg|mean|median|std\.? ?dev|durchschnitt|mittelwert|moyenne|promedio|平均"
_STATISTIC = re.compile(rf"(?i)\W*(?:({_AVERAGE})|min(?:imum)?|max(?:imum)?|count|variance)\W*")


class _Group(NamedTuple):
    head: int
    parts: Sequence[int]
    """Empty for a group of groups."""


def in_steps(numbers: Sequence[Number], scale: int) -> list[int]:
    factor = 10 ** min(scale, 6)
    whole = [round(one * factor) if one and abs(one) < 1e18 else 0 for one in numbers]
    step = math.gcd(*whole) or 1
    return [one // step for one in whole]


def group_sums(steps: Sequence[int]) -> list[int]:
    """The rows that head their groups, as in a pivot table, or that close them."""
    for levels in range(_MOST_LEVELS, 0, -1):
        for order in (range(len(steps)), range(len(steps))[::-1]):
            groups = _groups(steps[:: order.step], levels)
            if _are_no_accident([group.parts for group in groups if group.parts]):
                return sorted(order[group.head] for group in groups)
    return []


def rows_of_whole(steps: Sequence[int], labels: Row) -> list[int]:
    """Those of a label that adds up to all the others, as the world does to its countries."""
    total = sum(steps)
    if total % 2 or abs(total) < 2 * _LEAST_STEPS:
        return []
    sums: Counter[str] = Counter()
    for label, amount in zip(labels, steps, strict=True):
        sums[label] += amount
    halves = [label for label, own in sums.items() if 2 * own == total]
    if len(halves) != 1 or sum(map(bool, sums.values())) < 4:
        return []
    rows = [at for at, label in enumerate(labels) if label == halves[0]]
    return rows if 3 * len(rows) <= len(labels) else []


def rows_called_whole(steps: Sequence[int], labels: Row) -> Iterator[int]:
    """Such as "All regions" or "Net", if it is the sum of the rows above, or of all below."""
    above = parts = 0
    for at, amount in enumerate(steps):
        is_sum = amount == above if parts > 1 else at == 0 and 2 * amount == sum(steps)
        if amount and is_sum and len(steps) > 2 and _WHOLE.fullmatch(labels[at]):
            yield at
        else:
            above, parts = above + amount, parts + bool(amount)


def statistics_at_end(rows: Rows, *, has_totals: bool) -> range:
    """The last rows that are an average or its kin. Alone, Max is more likely a name."""
    labels = (_STATISTIC.fullmatch(next(filter(None, row), "")) for row in reversed(rows))
    found = list(takewhile(bool, labels))
    is_telling = has_totals or len(found) > 1 or any(match and match[1] for match in found)
    start = len(rows) - len(found)
    is_all_statistics = any(islice(labels, _MOST_IN_A_FOOTER))
    return range(0) if is_all_statistics or start < 2 or not is_telling else range(start, len(rows))


def footer(lines: Sequence[int], rows: Rows) -> range:
    """The last rows, if only they lack a first cell, and a gap or a total stands before them."""
    start = len(rows) - len(list(takewhile(lambda row: not row[0], reversed(rows))))
    if not 2 <= start < len(rows) or len(rows) - start > _MOST_IN_A_FOOTER:
        return range(0)
    is_apart = lines[start] - lines[start - 1] > lines[1] - lines[0]
    is_footer = is_apart and all(row[0] for row in rows[:start])
    return range(start, len(rows)) if is_footer else range(0)


def _groups(steps: Sequence[int], levels: int) -> list[_Group]:
    """Of all levels. There are none unless they make up nearly all the rows."""
    groups: list[_Group] = []
    at = strays = 0
    while at < len(steps) and strays <= 2 + len(groups):
        below = steps[at + 1 : at + 1 + _size_of_group(steps, at, levels)] if steps[at] else []
        inner = _groups(below, levels - 1) if below and levels > 1 else []
        if inner or (below and levels == 1):
            groups.append(_Group(at, [] if inner else [part for part in below if part]))
            groups += [group._replace(head=at + 1 + group.head) for group in inner]
            at += len(below)
        elif steps[at]:
            strays += 1
        at += 1
    return groups if _GROUPS_FOR_A_STRAY * strays <= len(groups) else []


def _are_no_accident(groups: Sequence[Sequence[int]]) -> bool:
    """A running sum hits a given number about once in as many times as its parts have steps."""
    sizes = [abs(sum(parts)) / len(parts) for parts in groups if len(parts) > 1]
    if len(sizes) < max(2, len(groups) / 2):
        return False
    return median(sizes) >= _LEAST_PART and math.prod(sizes[:20]) >= _LEAST_ODDS


def _size_of_group(steps: Sequence[int], head: int, levels: int) -> int:
    """Each level below a head adds up to it once."""
    wanted = levels * steps[head]
    allowed = levels if abs(steps[head]) >= _ROUNDED_FROM else 0
    sums = accumulate(steps[head + 1 : head + 1 + _MOST_IN_A_GROUP])
    for size, own in enumerate(sums, 1):
        if -allowed <= own - wanted <= allowed:
            return size
    return 0
