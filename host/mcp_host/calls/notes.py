"""What the host adds to the reply of a call that wrote: whether it can be undone."""

import json
from dataclasses import replace

from mcp_host.calls.results import Block, Reply, text_block
from mcp_host.storage.activity import Activity

NOTE_KEY = "mcp-host/note"
"""In the `_meta` of a block that the host added to a tool's own."""

_MOST_CHARACTERS = 900


def note_on(call: Activity, *, can_restore: bool) -> str:
    """Empty for a call that replaced no file."""
    # The call's first write to a file is the one that undoes it all.
    versions = {write.name: write.kept.number for write in reversed(call.writes) if write.kept}
    sentences = []
    if call.overtaken:
        sentences.append(
            f"Warning: another call replaced {min(call.overtaken).name} while this one was "
            "reading it, so the result may mix its old and new content."
        )
    if versions:
        sentences.append(_how_to_undo(versions, can_restore))
    return " ".join(sentences)[:_MOST_CHARACTERS]


def with_note(reply: Reply, note: str) -> Reply:
    """Some clients give a model only the blocks, and some only the data."""
    block = text_block(note) | {"_meta": {NOTE_KEY: True}}
    data = reply.data
    if data is not None and "undo" not in data:
        data = {**data, "undo": block["text"]}
    return replace(reply, content=[*reply.content, block], data=data)


def without_note(reply: Reply) -> tuple[Reply, str]:
    """What the tool itself returned, and the note."""
    if not (reply.content and is_note(reply.content[-1])):
        return reply, ""
    *content, block = reply.content
    data = reply.data
    if data and data.get("undo") == block["text"]:
        data = {key: value for key, value in data.items() if key != "undo"}
    return replace(reply, content=content, data=data), block["text"]


def is_note(block: Block) -> bool:
    return NOTE_KEY in (block.get("_meta") or {})


def _how_to_undo(versions: dict[str, int], can_restore: bool) -> str:
    if not can_restore:
        return (
            f"The old content of {len(versions):,} file(s) is kept. "
            "This can be undone on a server that has the files plugin's restore_file."
        )
    if len(versions) > 1:
        return f"The writes to {len(versions):,} files can be undone: see list_versions."
    [(name, number)] = versions.items()
    path = json.dumps(name, ensure_ascii=False)
    return f"This can be undone: restore_file(path={path}, version={number})."
