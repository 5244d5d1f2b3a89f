"""Describe and list folders, read, write and edit UTF-8 text files, and undo any tool's write."""

from functools import partial

from mcp_host import Hint, Host, Paging, Tool, hookimpl
from mcp_host_files.folders import Folders
from mcp_host_files.overview import Overview
from mcp_host_files.settings import Settings
from mcp_host_files.texts import Texts
from mcp_host_files.undo import Undo

cache_schemas = True


@hookimpl
def mcp_settings() -> type[Settings]:
    return Settings


@hookimpl
def mcp_tools(settings: Settings, host: Host) -> list[Tool]:
    tool = partial(Tool, open_world=False)
    folders, texts = Folders(host.workspace, settings), Texts(host.workspace, settings)
    undo, versions = Undo(host.workspace), Paging("versions", more="has_more", offset="offset")
    characters = Paging("content", count="returned_chars", more="has_more", offset="offset")
    return [
        tool(folders.list_directory, read_only=True, paging=Paging("entries", more="truncated")),
        tool(
            Overview(host, settings).describe_files,
            read_only=True,
            paging=Paging("tables", more="has_more", offset="offset"),
            priority=75,
        ),
        tool(texts.read_text_file, read_only=True, paging=characters),
        tool(texts.write_text_file, idempotent=True),
        tool(texts.replace_text),
        tool(undo.list_versions, read_only=True, paging=versions),
        tool(undo.restore_file),
    ]


@hookimpl
def mcp_guidance() -> list[Hint]:
    return [
        Hint("list_directory", "use_when", "For files of any kind. For data, [[describe_files]]."),
        Hint("read_text_file", "use_when", "For rows of a CSV, prefer [[preview_csv]]."),
        Hint("write_text_file", "use_when", "For a table, prefer [[create_csv]]."),
        Hint("replace_text", "use_when", "For cells of a CSV, prefer [[update_rows]]."),
    ]
