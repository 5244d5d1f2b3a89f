import json
import os

import pytest

from mcp_host import ToolError
from mcp_host.mcp_servers import HttpServer, StdioServer, read_servers

URL = "http://127.0.0.1:8000/mcp"


def server(**entry):
    return read_servers({"mcpServers": {"one": entry}})["one"]


def test_variables_are_expanded_once_in_every_value(monkeypatch):
    monkeypatch.setenv("A", "${B} 'x'")
    monkeypatch.setenv("EMPTY", "")
    words = ["${A}", "${env:A}", "${NO_SUCH:-d}", "${EMPTY:-d}", "${EMPTY}", "$${A}", "$A", 80]
    assert server(command="${NO_SUCH:-run}", args=words, env={"K": "<${A}>", "ON": True}) == (
        StdioServer(
            command="run",
            args=["${B} 'x'", "${B} 'x'", "d", "d", "", "${A}", "$A", "80"],
            env={"K": "<${B} 'x'>", "ON": "true"},
        )
    )


@pytest.mark.parametrize(
    "document",
    [
        {"mcpServers": {"one": {"url": URL, "autoApprove": [], "headers": None}}, "theme": "dark"},
        {"mcpServers": {"one": {"httpUrl": URL}, "off": {"command": "${NO}", "disabled": True}}},
        {"servers": {"one": {"type": "http", "url": URL}, "off": {"url": URL, "enabled": False}}},
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_other_clients_files_are_read(tmp_path, document, encoding):
    (tmp_path / "mcp.json").write_text(json.dumps(document), encoding=encoding)
    assert read_servers(tmp_path / "mcp.json") == {"one": HttpServer(url=URL)}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_comments_and_trailing_commas_are_passed_over(tmp_path, encoding, newline):
    text = r"""// 5" disks
    {"servers": { /* "old": {"command": "x"},
        */ "one": {"command": "C:\\", "args": ["a//b", "/*c*/", "\",]", ], }, // the last
    }}"""
    (tmp_path / "mcp.json").write_text(text, encoding=encoding, newline=newline)
    one = StdioServer(command="C:\\", args=["a//b", "/*c*/", '",]'])
    assert read_servers(tmp_path / "mcp.json") == {"one": one}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"cmd": "x"}, r'needs a "command" or a "url", and has \["cmd"\]'),
        ({"command": "x", "url": URL}, "has both"),
        ({"command": "x", "args": "-v -q"}, '"args" must be a list'),
        ({"command": ""}, '"command" is empty'),
        ({"command": ["x"]}, '"command" must be text'),
        ({"command": "x", "env": ["A=1"]}, '"env" must be an object'),
        ({"command": "x", "type": "http"}, '"type" cannot be "http" here'),
        ({"command": "x", "mode": "old"}, "Choices: auto, legacy"),
        ({"command": "${NO_SUCH}"}, r"NO_SUCH is not set.*\$\$\{NO_SUCH\}"),
        ({"command": "x", "disabled": "true"}, '"disabled" must be true or false'),
        ({"command": "x", "env": {"KEY": "${input:key}"}}, "only VS Code can ask"),
        ({"url": "127.0.0.1:8000"}, "must start with http"),
        ({"url": URL, "headers": {"A": "hush\r\nB: c"}}, 'header "A"'),
    ],
)
def test_a_bad_entry_is_named(entry, message):
    with pytest.raises(ToolError, match=f'server "one": .*{message}') as raised:
        server(**entry)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        (b'{/*\n*/"mcpServers": nothing}', "not valid JSON.*line 2, column 17"),
        (b'{"caf\xe9": 1}', "Save it as UTF-8"),
        (b"[]", "lists no servers"),
        (b'{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}', '"a" twice'),
        (b'{"mcpServers": {"a": {"command": "x", "disabled": true}}}', "every server is"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "mcp.json").write_bytes(content)
    with pytest.raises(ToolError, match=message) as raised:
        read_servers(tmp_path / "mcp.json")
    assert "mcp.json" in str(raised.value)


def test_each_clients_own_variables_are_understood(tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", "k")
    words = ["${workspaceFolder}${/}a", "${userHome}", "$${userHome}", "$KEY $NO_SUCH"]
    found = {}
    for client in (".vscode", ".gemini"):
        (tmp_path / client).mkdir()
        file = tmp_path / client / "settings.json"
        file.write_text(json.dumps({"servers": {"one": {"command": "x", "args": words}}}))
        found[client] = read_servers(file)["one"].args
    assert found[".vscode"] == [
        str(tmp_path / "a"),
        os.path.expanduser("~"),
        "${userHome}",
        words[3],
    ]
    assert found[".gemini"][3] == "k $NO_SUCH"
