"""How often `find_tools` finds the right tool, beside FastMCP's search on the same tools."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench_host import example_host
from mcp_host.testing import ServerProcess
from measure import peer, verdict

QUERIES = json.loads(Path(__file__).with_name("tool_queries.json").read_bytes())
FASTMCP = """
import json, sys
from fastmcp import FastMCP
from fastmcp.server.transforms.search import BM25SearchTransform
from fastmcp.tools import Tool

server = FastMCP("peer", transforms=[BM25SearchTransform()])
for tool in json.load(open(sys.argv[1])):
    described = {"description": tool["description"], "parameters": tool["inputSchema"]}
    server.add_tool(Tool(name=tool["name"], **described))
server.run(show_banner=False)
"""


def score(label: str, find: Callable[[str], list[str]], queries: dict[str, list[str]]) -> None:
    first = top_five = admitted = 0
    for query, right in queries.items():
        found = find(query)[:5]
        first += bool(found) and found[0] in right
        top_five += any(name in right for name in found)
        admitted += not right and not found
    possible = sum(map(bool, queries.values()))
    print(
        f"{label:20} right tool first {first}/{possible}, in the top five {top_five}/{possible}; "
        f"nothing for a hopeless query {admitted}/{len(queries) - possible}"
    )


def main(work: Path) -> None:
    command, env = example_host(work)
    with ServerProcess(command, env=env) as server:
        (work / "tools.json").write_text(json.dumps([*server.tools().values()]))
    theirs = [str(peer("fastmcp==4.2.10") / "python"), "-c", FASTMCP, str(work / "tools.json")]
    with (
        ServerProcess([*command, "--set=host.tool_list=compact"], env=env) as ours,
        ServerProcess(theirs, env=env) as fastmcp,
    ):
        tools = ours.tools()
        size = len(json.dumps([*tools.values()], separators=(",", ":")))
        met = verdict(len(tools) <= 12 and size <= 12_000)
        print(f"Compact list: {len(tools)} tools, {size:,} bytes (goal 12 and 12,000: {met})")

        def find_ours(query: str) -> list[str]:
            return [tool["name"] for tool in ours.call("find_tools", query=query)["tools"]]

        def find_theirs(query: str) -> list[str]:
            return [tool["name"] for tool in fastmcp.call("search_tools", query=query)["result"]]

        for part in ("tuning", "held_out"):
            score(f"ours, {part}", find_ours, QUERIES[part])
            score(f"FastMCP, {part}", find_theirs, QUERIES[part])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
