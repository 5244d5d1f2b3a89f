"""Cutting a reply to size so that it stays valid, says so, and tells how to get the rest."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from mcp_host.calls.results import Block, Reply, as_table, is_media, repeats, text_block
from mcp_host.calls.saved_tables import as_csv
from mcp_host.contributions import Paging
from mcp_host.errors import ToolError
from mcp_host.schema.json_values import encode
from mcp_host.storage.cache import Cache

T = TypeVar("T")

# Room for JSON-RPC and the SDK's own fields around the result.
_ENVELOPE_BYTES = 400
# Room for the counts in a truncation note to gain digits.
_COUNT_BYTES = 64
_CLIP_LENGTHS = (8192, 2048, 512, 128, 32)


@dataclass(frozen=True)
class Budget:
    max_bytes: int
    max_media_bytes: int
    cache: Cache
    reserved: int = 0
    """The room that other parts of the reply take."""

    def fit(
        self, reply: Reply, paging: Paging | None = None, given: Mapping[str, Any] | None = None
    ) -> Reply:
        """Return the reply itself if it fits. `given` holds the arguments of the call."""
        media = [block for block in reply.content if is_media(block)]
        readable = reply
        if media or reply.meta:
            self.require_media("The result's images and widget data", encode([media, reply.meta]))
            readable = replace(reply, content=[b for b in reply.content if not is_media(b)])
        if self._fits(readable):
            return reply
        if reply.data is None or reply.is_error:
            cut = self._fit_blocks(readable.content, reply.is_error)
        else:
            paging = paging or _guess_paging(reply.data)
            cut = self._fit_both(readable.content, reply.data, paging, given or {})
        return replace(cut, content=[*cut.content, *media], meta=reply.meta)

    def require_media(self, label: str, encoded: bytes) -> None:
        """Half an image or half a page is of no use, so these are never cut."""
        if len(encoded) > self.max_media_bytes:
            raise ToolError(
                f"{label} would take {len(encoded):,} bytes, and the limit is "
                f"{self.max_media_bytes:,}. "
                "Ask for less, or raise the setting host.max_media_bytes."
            )

    def fit_error(self, message: str) -> Reply:
        """An error is cut without being saved, so that reporting one cannot fail."""
        reply = Reply.error(message)
        return reply if self._fits(reply) else Reply.error(_clip(message, self.max_bytes // 8))

    def leading(self, items: Sequence[T]) -> Sequence[T]:
        """As many of the first items as a reply holds that carries them once."""
        room = self.max_bytes - _ENVELOPE_BYTES
        for count, item in enumerate(items):
            room -= len(encode(item)) + 1
            if room < 0:
                return items[:count]
        return items

    def holds(self, encoded: bytes) -> bool:
        return len(encoded) + _ENVELOPE_BYTES <= self.max_bytes

    def _fits(self, reply: Reply) -> bool:
        return _size(reply) <= self._room

    @property
    def _room(self) -> int:
        return self.max_bytes - _ENVELOPE_BYTES - self.reserved

    def _most(self, limit: int, reply_with: Callable[[int], Reply]) -> int:
        """The largest count from 1 to `limit` whose reply fits, or 0."""
        counts = range(1, min(limit, self.max_bytes) + 1)
        return bisect_right(counts, False, key=lambda count: not self._fits(reply_with(count)))

    def _most_items(self, items: list[Any], reply_with: Callable[[int], Reply]) -> int:
        """`_most` for a list, found by adding up its items, which is quicker than searching."""
        room = self._room - _size(reply_with(1)) - _COUNT_BYTES
        for count, item in enumerate(items[1:]):
            if room < 0:
                return count
            # Each item travels twice: once as it is, and once escaped inside the text.
            encoded = encode(item)
            room -= 2 * (len(encoded) + 1) + encoded.count(b'"') + encoded.count(b"\\")
        return len(items) - 1

    def _fit_both(
        self, blocks: list[Block], data: dict[str, Any], paging: Paging, given: Mapping[str, Any]
    ) -> Reply:
        """Blocks that do not just repeat the data get the room that it leaves, or a third."""
        own = Reply([block for block in blocks if not repeats(block, data)])
        if not own.content:
            return self._fit_data(data, paging, given)
        beside_data = replace(self, reserved=min(len(encode(data)), self._room * 2 // 3))
        if not beside_data._fits(own):
            own = beside_data._fit_blocks(own.content, is_error=False)
        if own.is_error:
            return own
        if self._fits(whole := replace(own, data=data)):
            return whole
        cut = replace(self, reserved=_size(own))._fit_data(data, paging, given)
        return replace(cut, content=[*own.content, *cut.content])

    def _fit_blocks(self, blocks: list[Block], is_error: bool) -> Reply:
        if all(block["type"] == "text" for block in blocks):
            return self._fit_text(Reply(blocks).text, is_error)
        return self._refuse(self._save("result.json", encode(blocks)))

    def _fit_text(self, text: str, is_error: bool) -> Reply:
        file = self._save("result.txt", text.encode())
        note = (
            f"\n[Cut to fit {self.max_bytes:,} bytes. All {len(text):,} characters are in {file}]"
        )

        def reply_with(count: int) -> Reply:
            return Reply([text_block(text[:count] + note)], is_error=is_error)

        count = self._most(len(text), reply_with)
        line_end = text.rfind("\n", count // 2, count)
        return reply_with(line_end if line_end > 0 else count)

    def _fit_data(self, data: dict[str, Any], paging: Paging, given: Mapping[str, Any]) -> Reply:
        items = data.get(paging.items)
        if isinstance(items, list | str) and items:
            file = None if paging.offset else self._save_items(data, paging.items)

            def reply_with(count: int) -> Reply:
                return Reply.of(self._page(data, paging, given, count, file))

            if isinstance(items, list):
                count = self._most_items(items, reply_with)
            else:
                count = self._most(len(items) - 1, reply_with)
            if count:
                return reply_with(count)
        return self._fit_wide(data, paging, given)

    def _fit_wide(self, data: dict[str, Any], paging: Paging, given: Mapping[str, Any]) -> Reply:
        """Not even one item fits: keep the first, and shorten whatever is long."""
        file = self._save("result.json", encode(data))
        items = data.get(paging.items)
        counts = {}
        if isinstance(items, list) and len(items) > 1:
            data = self._page(data, paging, given, 1, file)
            counts = data["truncation"]
        note = counts | {
            "message": f"Cut to fit {self.max_bytes:,} bytes: long texts and lists are shortened. "
            f"The whole result is in {file}",
            "file": file,
        }
        for length in _CLIP_LENGTHS:
            reply = Reply.of(_clip(data, length) | {"truncation": note})
            if self._fits(reply):
                return reply
        return self._refuse(file)

    def _page(
        self,
        data: dict[str, Any],
        paging: Paging,
        given: Mapping[str, Any],
        count: int,
        file: str | None,
    ) -> dict[str, Any]:
        items = data[paging.items]
        unit = "characters" if isinstance(items, str) else "items"
        message = (
            f'Cut to fit {self.max_bytes:,} bytes: "{paging.items}" has the first {count:,} '
            f"of {len(items):,} {unit}. "
        )
        note: dict[str, Any] = {"kept": count, "omitted": len(items) - count}
        if paging.offset:
            note["next_offset"] = (given.get(paging.offset) or 0) + count
            message += f"For the rest, call again with {paging.offset}={note['next_offset']}."
        else:
            note["file"] = file
            if paging.more and data.get(paging.more):
                message += f"A limit left out more; only the {len(items):,} are in {file}"
            else:
                message += f"All of them are in {file}"
        updates = {paging.items: items[:count], paging.count: count, paging.more: True}
        page = data | {key: value for key, value in updates.items() if key}
        return page | {"truncation": {"message": message, **note}}

    def _refuse(self, file: str) -> Reply:
        return Reply.error(
            f"The result is larger than {self.max_bytes:,} bytes and cannot be cut. "
            f"Ask for less or raise the setting host.max_result_bytes. It is saved in {file}"
        )

    def _save(self, name: str, content: bytes) -> str:
        with self.cache.result(name) as file:
            file.write_bytes(content)
        return str(file)

    def _save_items(self, data: dict[str, Any], key: str) -> str:
        """Save a table as CSV, which the next tool can query; anything else as it is."""
        items = data[key]
        if isinstance(items, str):
            return self._save("result.txt", items.encode())
        table = as_table(items, data.get("columns"))
        if table is None:
            return self._save("result.json", encode(data))
        return self._save("result.csv", as_csv(table).encode())


def _size(reply: Reply) -> int:
    return len(encode([reply.content, reply.data]))


def _guess_paging(data: dict[str, Any]) -> Paging:
    sizes = {
        key: len(encode(value)) for key, value in data.items() if isinstance(value, list | str)
    }
    return Paging(max(sizes, key=sizes.__getitem__, default=""))


def _clip(value: Any, length: int) -> Any:
    if isinstance(value, str) and len(value) > length:
        return f"{value[:length]}[cut: {len(value):,} characters in all]"
    if isinstance(value, list):
        return [_clip(item, length) for item in value[:length]]
    if isinstance(value, dict):
        return {key: _clip(item, length) for key, item in list(value.items())[:length]}
    return value
