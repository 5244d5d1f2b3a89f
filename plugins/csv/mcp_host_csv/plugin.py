"""Query, validate and edit tables: a.csv, a.xlsx#Sheet, a.parquet, a.zip#b.csv or in/*.csv."""

from functools import partial

from mcp_host import Hint, Host, Paging, Resource, Tool, hookimpl
from mcp_host_csv.inputs import Inputs, file_names, list_csv_files
from mcp_host_csv.settings import Settings
from mcp_host_csv.tools.clean import clean_csv
from mcp_host_csv.tools.compare import compare_csv
from mcp_host_csv.tools.create import create_csv
from mcp_host_csv.tools.edit import append_rows, delete_rows, update_rows
from mcp_host_csv.tools.inspect import inspect_csv, metadata, schema
from mcp_host_csv.tools.merge import merge_csv
from mcp_host_csv.tools.preview import first_rows, preview_csv, read_csv
from mcp_host_csv.tools.query import query_csv
from mcp_host_csv.tools.summarize import summarize_csv
from mcp_host_csv.tools.validate import validate_csv

cache_schemas = True

PAGE = Paging("rows", count="returned_rows", more="has_more", offset="offset")


@hookimpl
def mcp_settings() -> type[Settings]:
    return Settings


@hookimpl
def mcp_tools(settings: Settings, host: Host) -> list[Tool]:
    inputs = Inputs(host, settings)
    reads = partial(Tool, read_only=True, open_world=False)
    writes = partial(Tool, open_world=False)
    return [
        reads(partial(list_csv_files, inputs), covered_by={"describe_files"}),
        reads(partial(inspect_csv, inputs), paging=Paging("sample_rows"), priority=30),
        reads(partial(preview_csv, inputs), paging=PAGE, priority=20),
        reads(partial(read_csv, inputs), paging=PAGE, covered_by={"preview_csv"}),
        reads(partial(query_csv, inputs), paging=PAGE, writes_with={"output_file"}, priority=60),
        reads(partial(summarize_csv, inputs), paging=PAGE, writes_with="output_file", priority=70),
        reads(partial(validate_csv, inputs), paging=Paging("issues")),
        reads(
            partial(compare_csv, inputs), paging=Paging("differences"), writes_with="output_file"
        ),
        writes(partial(create_csv, inputs)),
        writes(partial(append_rows, inputs)),
        writes(partial(update_rows, inputs), paging=Paging("changes", more="changes_truncated")),
        writes(partial(delete_rows, inputs), paging=Paging("sample_rows")),
        writes(partial(clean_csv, inputs)),
        writes(partial(merge_csv, inputs)),
    ]


@hookimpl
def mcp_resources(settings: Settings, host: Host) -> list[Resource]:
    inputs = Inputs(host, settings)
    about = partial(Resource, mime_type="application/json", complete={"name": inputs.names})
    return [
        Resource(partial(file_names, inputs), uri="csv://files", mime_type="application/json"),
        about(partial(metadata, inputs), uri="csv://file/{name}/metadata"),
        about(partial(schema, inputs), uri="csv://file/{name}/schema"),
        about(partial(first_rows, inputs), uri="csv://file/{name}/preview"),
    ]


@hookimpl
def mcp_guidance() -> list[Hint]:
    edits = ("append_rows", "update_rows", "delete_rows", "clean_csv")
    return [
        *(Hint(edit, "pattern", "In place: output_file=path, overwrite=true.") for edit in edits),
        Hint("list_csv_files", "use_when", "Names only. For all tables, use [[describe_files]]."),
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
        Hint(
            "merge_csv",
            "use_when",
            "To keep cells as written. To compute too, prefer [[query_files]].",
        ),
    ]
