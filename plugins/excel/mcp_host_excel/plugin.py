"""Write several tables as the sheets of one workbook."""

from functools import partial

from mcp_host import Host, Tool, hookimpl
from mcp_host_excel.tools.create import create_workbook

cache_schemas = True


@hookimpl
def mcp_tools(host: Host) -> list[Tool]:
    return [Tool(partial(create_workbook, host), idempotent=True, open_world=False)]
