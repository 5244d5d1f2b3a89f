"""Every tool reads the tables of HTML and Word files, as in report.docx#Table 2."""

from mcp_host import Found, hookimpl


@hookimpl
def mcp_detect() -> dict[str, Found]:
    """It serves no tool: its work is done by the drivers in `mcp_host.formats`."""
    return {"documents.formats": Found(["html", "docx"])}
