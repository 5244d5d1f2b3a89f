import pytest

from mcp_host_agent import ConfigError, MCPClient


def test_a_config_file_names_the_clients_servers(tmp_path):
    (tmp_path / "mcp.json").write_text('{"servers": {"one": {"command": "x"},}} // mine')
    assert MCPClient.from_config(tmp_path / "mcp.json").servers == ["one"]


def test_a_bad_config_is_the_clients_own_error(tmp_path):
    with pytest.raises(ConfigError, match=r"Cannot read .*mcp\.json"):
        MCPClient.from_config(tmp_path / "mcp.json")
    with pytest.raises(ConfigError, match='server "one": "command" is empty'):
        MCPClient.from_config({"mcpServers": {"one": {"command": ""}}})
