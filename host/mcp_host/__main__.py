from mcp_host.cli import main

main(prog_name="mcp-host")
