"""See, compute and edit the cells of Excel workbooks, and write reports."""

from functools import partial
from importlib.util import find_spec

from mcp_host import Found, Hint, Host, Missing, Tool, hookimpl
from mcp_host_excel.tools.create import create_workbook
from mcp_host_excel.tools.edit import edit_workbook
from mcp_host_excel.tools.read import read_cells

cache_schemas = True


@hookimpl
def mcp_detect() -> dict[str, Found | Missing]:
    if find_spec("formulon") and find_spec("wasmtime"):
        return {"excel.formulas": Found("formulon")}
    reason = "The formula engine is not installed, so no formula is computed or written."
    return {"excel.formulas": Missing(reason, fix='Run: pip install "formulon>=0.18,<0.19"')}


@hookimpl
def mcp_tools(host: Host) -> list[Tool]:
    return [
        Tool(partial(read_cells, host), read_only=True, open_world=False, priority=40),
        Tool(partial(edit_workbook, host), open_world=False),
        Tool(partial(create_workbook, host), idempotent=True, open_world=False),
    ]


@hookimpl
def mcp_guidance() -> list[Hint]:
    return [
        Hint("inspect_csv", "use_when", "For a workbook's cells and formulas, use [[read_cells]]."),
        Hint("read_cells", "use_when", "To sum or filter many rows, use [[query_files]]."),
        Hint("edit_workbook", "use_when", "To add rows to a table, prefer [[append_rows]]."),
    ]
