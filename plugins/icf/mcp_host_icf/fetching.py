"""The tools that read records: their summaries, their content and what they are linked to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from mcp_host import Context, ToolError, reply_bytes
from mcp_host_icf.document import Document, Store
from mcp_host_icf.pages import Count, Item, Names, Offset, Records, page, window
from mcp_host_icf.registry import Registry

Link = tuple[str, int, int]
"""How an entry was reached: the relation, the entry that it came from, and in how many steps."""

_MAX_PROBLEMS = 5
_MAX_SUGGESTIONS = 5


@dataclass(frozen=True)
class FetchingTools:
    registry: Registry
    max_result_bytes: int

    def get_summaries(
        self,
        context: Context,
        document: str,
        ids: Names | None = None,
        limit: Count = 50,
        offset: Offset = 0,
    ) -> Records:
        """Give the id, ordinal, tags and one-line summary of ICF records: all, or ids."""
        opened = self.registry.one(document, context)
        warnings = opened.warnings
        with opened.open() as store:
            numbers: Sequence[int] = range(1, opened.about["record_count"] + 1)
            if ids:
                numbers = _look_up(opened, store, ids, warnings)
            records = [store.list_item(number) for number in window(numbers, offset, limit)]
        return Records(records=records, **page(len(numbers), offset, limit, warnings))

    def get_record(
        self,
        context: Context,
        document: str,
        id: str | None = None,
        ids: Names | None = None,
        ordinal: Count | None = None,
        format: Literal["resolved", "raw"] = "resolved",
        follow_refs: bool = False,
        depth: Count = 2,
        text_offset: Offset = 0,
        limit: Count = 20,
        offset: Offset = 0,
    ) -> Records:
        """Read ICF records by id, ids or ordinal (from 1). A master row's id is Type:key.

        Args:
            format: resolved is JSON with field names and defaults; raw is the file's text.
            follow_refs: Append what they refer to and what refers to them, up to depth steps.
            text_offset: Continues a record that was too long for one reply.
        """
        if [id is not None, bool(ids), ordinal is not None].count(True) != 1:
            raise ToolError("Give exactly one of id, ids and ordinal.")
        opened = self.registry.one(document, context)
        warnings, count = opened.warnings, opened.about["record_count"]
        if ordinal and ordinal > count:
            raise ToolError(f"No ordinal {ordinal}: {opened.name} has {count} record(s).")
        with opened.open() as store:
            asked = [ordinal] if ordinal else _look_up(opened, store, ids or [id or ""], warnings)
            found: dict[int, Link | None] = dict.fromkeys(asked)
            if follow_refs:
                for incoming in (False, True):
                    for number, route in _follow(store, asked, depth, incoming=incoming):
                        found.setdefault(number, route)
            records = []
            for number, link in window(list(found.items()), offset, limit):
                if link:
                    records.append(_related(store, number, link))
                else:
                    records.append(
                        self._full_record(opened, store, number, format == "raw", text_offset)
                    )
        if any("next_text_offset" in record for record in records):
            warnings.append(
                "A record is too long for one reply, so it comes raw and in parts. "
                "For the next part, pass its next_text_offset as text_offset."
            )
        return Records(records=records, **page(len(found), offset, limit, warnings))

    def record(self, context: Context, document: str, id: str) -> Records:
        """One record or master row of an ICF document, resolved."""
        # If the id's slashes were not escaped, its start has landed in `document`.
        document, _, id = f"{document}/{id}".partition("/")
        return self.get_record(context, document, id)

    def _full_record(
        self, document: Document, store: Store, number: int, raw: bool, start: int
    ) -> Item:
        item, (attributes, data) = store.list_item(number), store.content(number)
        if problems := store.problems(0, _MAX_PROBLEMS, number):
            item["problems"] = problems
        if number < 0:
            return item | {"data": data}
        entry = store.entry(number)
        item |= {key: entry[key] for key in ("schema", "byte_offset", "size_bytes")}
        room = self.max_result_bytes * 3 // 4 - reply_bytes(item)
        resolved = {"attributes": attributes, "data": data}
        damaged = any(problem["severity"] == "error" for problem in problems)
        if not raw and not start:
            cost = reply_bytes(resolved)
            if not damaged and cost <= room:
                return item | resolved
            if damaged and cost <= room // 2:  # the raw text goes beside it
                item, room = item | resolved, room - cost
        text = document.raw(entry["byte_offset"], entry["size_bytes"])
        part = text[start : start + max(room, 100)]
        while len(part) > 100 and reply_bytes(part) > room:
            part = part[: len(part) * 9 // 10]
        item["raw"] = part
        if start + len(part) < len(text):
            item["next_text_offset"] = start + len(part)
        return item


def _look_up(document: Document, store: Store, ids: list[str], warnings: list[str]) -> list[int]:
    """The entries with these ids. Unknown ones are a warning, unless all are unknown."""
    numbers: list[int] = []
    unknown: list[str] = []
    for name in dict.fromkeys(ids):
        found = store.numbers(name)
        numbers += found
        if len(found) > 1:
            warnings.append(f'{len(found)} records have the id "{name}". Tell them by ordinal.')
        elif not found:
            advice = store.suggest_ids(name) if len(unknown) < _MAX_SUGGESTIONS else ""
            unknown.append(f'No record "{name[:100]}" in {document.name}.{advice}')
    if not numbers:
        raise ToolError(" ".join([*unknown, "get_summaries lists the ids.", *warnings]))
    warnings += unknown
    return numbers


def _follow(
    store: Store, start: list[int], depth: int, *, incoming: bool
) -> Iterator[tuple[int, Link]]:
    """Breadth first and one way only: turning round at a master row would reach most of a file."""
    relation = "referenced_by" if incoming else "references"
    seen, level = set(start), start
    for steps in range(1, depth + 1):
        reached = []
        for origin in level:
            for number in store.linked(origin, incoming=incoming):
                if number not in seen:
                    seen.add(number)
                    reached.append(number)
                    yield number, (relation, origin, steps)
        if not reached:
            return
        level = reached


def _related(store: Store, number: int, link: Link) -> Item:
    relation, origin, steps = link
    item = store.list_item(number)
    if number < 0:
        item["data"] = store.content(number)[1]
    via = store.entry(origin)["id"] or f"ordinal {origin}"
    return item | {"relation": relation, "via": via, "depth": steps}
