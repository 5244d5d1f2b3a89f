"""Read, query, validate and edit CSV and TSV files, however they were saved."""

from functools import partial

from mcp_host import Hint, Host, Paging, Resource, Tool, hookimpl
from mcp_host_csv.cleaning import clean_csv
from mcp_host_csv.comparison import compare_csv
from mcp_host_csv.creating import create_csv
from mcp_host_csv.editing import append_rows, delete_rows, update_rows
from mcp_host_csv.inspection import inspect_csv, metadata, schema
from mcp_host_csv.merging import merge_csv
from mcp_host_csv.pages import first_rows, preview_csv, read_csv
from mcp_host_csv.queries import query_csv
from mcp_host_csv.settings import Settings
from mcp_host_csv.sources import Sources, file_names, list_csv_files
from mcp_host_csv.summaries import summarize_csv
from mcp_host_csv.validation import validate_csv

PAGE = Paging("rows", count="returned_rows", more="has_more", offset="offset")


@hookimpl
def mcp_settings() -> type[Settings]:
    return Settings


@hookimpl
def mcp_tools(settings: Settings, host: Host) -> list[Tool]:
    sources = Sources(host, settings)
    reads = partial(Tool, read_only=True, open_world=False)
    writes = partial(Tool, open_world=False)
    return [
        reads(partial(list_csv_files, sources)),
        reads(partial(inspect_csv, sources), paging=Paging("sample_rows")),
        reads(partial(preview_csv, sources), paging=PAGE),
        reads(partial(read_csv, sources), paging=PAGE),
        reads(partial(query_csv, sources), paging=PAGE, writes_with={"output_file"}),
        reads(partial(summarize_csv, sources), paging=PAGE, writes_with={"output_file"}),
        reads(partial(validate_csv, sources), paging=Paging("issues")),
        reads(partial(compare_csv, sources), paging=Paging("differences")),
        writes(partial(create_csv, sources)),
        writes(partial(append_rows, sources)),
        writes(partial(update_rows, sources), paging=Paging("changes", more="changes_truncated")),
        writes(partial(delete_rows, sources), paging=Paging("sample_rows")),
        writes(partial(clean_csv, sources)),
        writes(partial(merge_csv, sources)),
    ]


@hookimpl
def mcp_resources(settings: Settings, host: Host) -> list[Resource]:
    sources = Sources(host, settings)
    about = partial(Resource, mime_type="application/json", complete={"name": sources.names})
    return [
        Resource(partial(file_names, sources), uri="csv://files", mime_type="application/json"),
        about(partial(metadata, sources), uri="csv://file/{name}/metadata"),
        about(partial(schema, sources), uri="csv://file/{name}/schema"),
        about(partial(first_rows, sources), uri="csv://file/{name}/preview"),
    ]


@hookimpl
def mcp_guidance() -> list[Hint]:
    return [
        Hint("inspect_csv", "use_when", "First, on a file that is new to you."),
        Hint("preview_csv", "performance", "Reads only as far as the page."),
        Hint("query_csv", "use_when", "To find or rank rows. For totals, use [[summarize_csv]]."),
        Hint("query_csv", "performance", "The first query of a large file is the slow one."),
        Hint(
            "summarize_csv",
            "pattern",
            'group_by=["region"], aggregations=[{"column":"amount","function":"sum"}]',
        ),
        Hint("update_rows", "pattern", "Show the user the dry run, then pass dry_run=false."),
        Hint("delete_rows", "pattern", "Show the user the dry run, then pass dry_run=false."),
        Hint("merge_csv", "caution", "Keys match as text: 007 is not 7."),
        Hint("merge_csv", "use_when", "To filter or compute too, prefer [[query_files]]."),
    ]
