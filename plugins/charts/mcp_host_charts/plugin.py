"""Draw charts of any table, and show a table that a person can sort and page through."""

from functools import partial
from importlib.util import find_spec

from pydantic import BaseModel, Field

from mcp_host import Found, Hint, Host, Missing, Paging, Resource, Tool, hookimpl
from mcp_host.tabular.queries import Engine
from mcp_host_charts import pages
from mcp_host_charts.browsing import show_table
from mcp_host_charts.drawings import fetch_chart
from mcp_host_charts.tools import create_chart

cache_schemas = True

_DRAWING = "charts.drawing"


class Settings(BaseModel):
    memory_mb: int = Field(
        default=300, ge=64, description="Memory for one call's query, which then spills to disk."
    )


@hookimpl
def mcp_settings() -> type[Settings]:
    return Settings


@hookimpl
def mcp_detect() -> dict[str, Found | Missing]:
    if find_spec("vl_convert"):
        return {_DRAWING: Found(True)}
    reason = "Charts are drawn by vl-convert, which has no build for Windows on ARM."
    fix = "Install mcp-host in an x64 Python, and there run `pip install 'vl-convert-python<2'`."
    return {_DRAWING: Missing(reason, fix=fix)}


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
            requires={_DRAWING},
        ),
        tool(partial(fetch_chart, host), meta={"ui": {"visibility": ["app"]}}, requires={_DRAWING}),
        tool(partial(show_table, host, engine), widget=pages.uri("table")),
    ]


@hookimpl
def mcp_resources(host: Host) -> list[Resource]:
    return [
        Resource(partial(pages.chart_widget, host), uri=pages.uri("chart"), requires={_DRAWING}),
        Resource(pages.table_widget, uri=pages.uri("table")),
    ]


@hookimpl
def mcp_guidance() -> list[Hint]:
    return [
        Hint("create_chart", "use_when", "To filter first, chart the output of [[query_files]]."),
        Hint("show_table", "use_when", "To read rows yourself, use [[preview_csv]]."),
    ]
