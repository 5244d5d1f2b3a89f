"""The walk-through runs on a copy of the examples, and prints what it shows."""

import openpyxl

from mcp_host.cli.call import parse_pairs
from mcp_host.cli.render import result_text


def test_it_prints_what_the_page_shows(examples, data_plugins, console):
    session = data_plugins()
    tools = session.tools()
    for (_call, tool, *pairs), shown in console("docs/walkthrough.md"):
        arguments = parse_pairs(pairs, tools[tool]["inputSchema"]["properties"])
        printed = result_text(session.call(tool, **arguments))
        assert set(shown) <= set(printed.splitlines()), printed
    budget = openpyxl.load_workbook(examples / "output" / "budget.xlsx")
    assert budget["Spending"]["D15"].value == "=B15+C15"
    [series] = budget["Summary"]._charts[0].series
    assert series.val.numRef.f == "Spending!$D$4:$D$15"
