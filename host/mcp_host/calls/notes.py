"""What the host adds to the reply of a call that wrote: whether it can be undone."""

import json

from mcp_host.calls.results import Block, text_block
from mcp_host.storage.activity import Activity

NOTE_KEY = "mcp-host/note"
"""In the `_meta` of a block that the host added to a tool's own."""

_MOST_CHARACTERS = 900


def note_on(call: Activity, *, can_restore: bool) -> str:
    """Empty for a call that replaced no file."""
    undoable: dict[str, int] = {}
    lost: dict[str, str] = {}
    for write in call.writes:
        if write.name in undoable or write.name in lost:
            continue  # the call's first write to a file is the one that undoes it all
        if write.kept and write.kept.content():
            undoable[write.name] = write.kept.number
        elif write.kept:
            lost[write.name] = "later versions filled host.versions_max_bytes"
        elif write.why_not_kept:
            lost[write.name] = write.why_not_kept
    sentences = []
    if lost:
        name, reason = next(iter(lost.items()))
        others = f" and {len(lost) - 1:,} more" if len(lost) > 1 else ""
        sentences.append(
            f"Warning: the old content of {name}{others} was not kept, so that write cannot be "
            f"undone: {reason}."
        )
    if call.overtaken:
        sentences.append(
            f"Warning: another call replaced {min(call.overtaken).name} while this one was "
            "reading it, so the result may mix its old and new content."
        )
    if undoable:
        sentences.append(_how_to_undo(undoable, can_restore))
    return " ".join(sentences)[:_MOST_CHARACTERS]


def note_block(note: str) -> Block:
    return text_block(note) | {"_meta": {NOTE_KEY: True}}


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
