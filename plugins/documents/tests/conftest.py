from types import SimpleNamespace

import pytest

from mcp_host import Context, Tool, hookimpl, tabular


@hookimpl
def mcp_tools(host):
    def rows(path: str, context: Context) -> dict:
        """A table's names, its rows without totals, and what was said of it."""
        table = tabular.Tables(host, context).open(path)
        lines = table.plain_file.read_text("utf-8")
        return {"text": lines, "warnings": tabular.warnings(table.warnings)}

    return [Tool(rows, read_only=True)]


@pytest.fixture
def read(serve):
    """A reference's table, as CSV."""
    session = serve(SimpleNamespace(mcp_tools=mcp_tools, __name__="reader"))

    def read(reference):
        result = session.call("rows", path=reference)
        read.warnings = " ".join(result["warnings"])
        return result["text"].splitlines()

    return read
