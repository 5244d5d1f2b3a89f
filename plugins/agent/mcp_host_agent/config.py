"""The host's `mcpServers` parser, with the client's own error."""

from mcp_host import ToolError, mcp_servers
from mcp_host.mcp_servers import Config, Server
from mcp_host_agent.errors import ConfigError


def read_servers(config: Config) -> dict[str, Server]:
    try:
        return mcp_servers.read_servers(config)
    except ToolError as error:
        raise ConfigError(str(error)) from None
