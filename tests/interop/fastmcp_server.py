"""A server as FastMCP's users write them."""

from fastmcp import Context, FastMCP

server = FastMCP("peer")


@server.tool(name="add.two")
def add_two(a: int) -> int:
    return a + 2


@server.tool
def orders() -> list[dict]:
    return [{"id": n, "amount": n % 7} for n in range(20_000)]


@server.tool
async def confirm(ctx: Context) -> str:
    await ctx.report_progress(1, 2)
    return (await ctx.elicit("Name?", response_type=str)).data


@server.resource("files://{path*}{?version}")
def file(path: str, version: str = "1") -> str:
    return f"{path} v{version}"


server.run(show_banner=False)
