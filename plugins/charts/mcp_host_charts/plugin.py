"""Draw charts of any table, and show a table that a person can sort and page through."""

from functools import partial

from pydantic import BaseModel, Field

from mcp_host import Hint, Host, Paging, Resource, Tool, hookimpl
from mcp_host.tabular.queries import Engine
from mcp_host_charts import pages
from mcp_host_charts.tools import create_chart, show_table

cache_schemas = True


class Settings(BaseModel):
    memory_mb: int = Field(
        default=300, ge=64, description="Memory for one call's query, which then spills to disk."
    )


@hookimpl
def mcp_settings() -> type[Settings]:
    return Settings


@hookimpl
def mcp_tools(settings: Settings, host: Host) -> list[Tool]:
    engine = Engine(host, settings.memory_mb, "charts")
    tool = partial(Tool, read_only=True, open_world=False)
    return [
        tool(
            partial(create_chart, host, engine),
            writes_with="output_file",
            paging=Paging("rows"),
            widget=pages.uri("chart"),
        ),
        tool(partial(show_table, host, engine), widget=pages.uri("table")),
    ]


@hookimpl
def mcp_resources(host: Host) -> list[Resource]:
    return [
        Resource(partial(pages.chart_widget, host.cache), uri=pages.uri("chart")),
        Resource(pages.table_widget, uri=pages.uri("table")),
    ]


@hookimpl
def mcp_guidance() -> list[Hint]:
    return [
        Hint("create_chart", "use_when", "To filter first, chart the output of [[query_files]]."),
        Hint("show_table", "use_when", "To read rows yourself, use [[preview_csv]]."),
    ]
