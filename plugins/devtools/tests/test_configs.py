import json
import os
import stat
import sys
import tomllib

import click
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_host_devtools.install import jsonc
from mcp_host_devtools.install.clients import CLIENTS
from mcp_host_devtools.install.configs import Config

ENTRY = {"command": "C:\\Users\\Zoë\\python.exe", "args": ["--root", 'a "b" // c']}

JSON_FILES = {
    "comments": '// Mine\n{\n  "servers": {\n    /* a } */ "old": {"url": "http://x/*"} // why\n  }\n}\n',  # noqa: E501
    "trailing commas": '{\n\t"servers": {\n\t\t"old": {"args": [1, 2,],},\n\t},\n}',
    "crlf and bom": '\ufeff{\r\n    "servers": {\r\n        "old": {}\r\n    }\r\n}\r\n',
    "odd numbers": '{\n  "n": [1.10, 1e3, 12345678901234567890],\n  "servers": {\n    "old": {}\n  }\n}',  # noqa: E501
    "name elsewhere": '{\n  "p": {"servers": {"mcp-host": 1}},\n  "servers": {\n    "old": {}\n  }\n}',  # noqa: E501
}
TOML_FILES = {
    "tables": '# Mine\nmodel = "x" # why\n\n[servers.old]\ncommand = "a"\n\n# Look\n[ui]\nb = 1\n',
    "no servers": 'model = "x"\n\n[ui]\nb = 1 # last',
    "crlf": 'model = "x"\r\n\r\n[servers.old]\r\ncommand = "a"\r\n',
    "inline": 'servers = { old = { command = "a" } } # why\n',
    "dotted": 'servers.old.command = "a"\nmodel = "x" # why\n',
    "scattered": "[servers.a]\nx = 1\n\n[ui]\nb = 1\n\n[servers.b]\nx = 2\n",
}


def is_subsequence(part, whole):
    characters = iter(whole)
    return all(character in characters for character in part)


@pytest.mark.parametrize("text", JSON_FILES.values(), ids=JSON_FILES)
def test_json_is_only_added_to_and_removal_restores_it(tmp_path, text):
    file = tmp_path / "mcp.json"
    file.write_bytes(text.encode())
    backup = Config(file, "servers").write(ENTRY)
    edited = file.read_bytes().decode()
    assert backup.read_bytes() == text.encode()
    assert Config(file, "servers").entry == ENTRY
    assert is_subsequence(text, edited)
    assert edited.count("\r\n") in (0, edited.count("\n"))
    Config(file, "servers").write(None)
    assert file.read_bytes() == text.encode()
    assert backup.read_bytes() == text.encode()


@pytest.mark.parametrize("text", TOML_FILES.values(), ids=TOML_FILES)
def test_toml_keeps_its_values_and_comments(tmp_path, text):
    file = tmp_path / "config.toml"
    file.write_bytes(text.encode())
    before = tomllib.loads(text)
    Config(file, "servers").write(ENTRY)
    edited = file.read_bytes().decode()
    servers = before.get("servers", {}) | {"mcp-host": ENTRY}
    assert tomllib.loads(edited) == before | {"servers": servers}
    assert is_subsequence(text, edited)
    assert edited.count("\r\n") in (0, edited.count("\n"))
    Config(file, "servers").write(None)
    assert file.read_text().split() == text.split()


def test_a_comment_stays_with_the_table_below_it(tmp_path):
    file = tmp_path / "config.toml"
    file.write_text("[servers.old]\nx = 1\n\n# The look\n[ui]\nb = 1\n")
    Config(file, "servers").write(ENTRY)
    assert "\n# The look\n[ui]\n" in file.read_text()
    Config(file, "servers").write(ENTRY | {"args": [], "cwd": "x"})
    assert "\n# The look\n[ui]\n" in file.read_text()
    Config(file, "servers").write(None)
    assert "\n# The look\n[ui]\n" in file.read_text()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_toml_comments_keep_their_places_around_our_tables(tmp_path, newline):
    pieces = [
        'notes = """\n[servers.mcp-host]\n"""\n# ----\n[a]\nx = [\n  [1],\n]\n',
        '\n[servers.mcp-host]\ncommand = "old"\n',
        '\n# [servers.off]\n# command = "b"\n\n# ----\n[ui]\nb = 1\n',
        '\n[servers."mcp-host".env]\nA = "1"\n',
        "\n# ----\n[z]\n",
    ]
    file = tmp_path / "config.toml"
    file.write_text("".join(pieces), newline=newline)
    Config(file, "servers").write({"command": "old", "args": [], "env": {"A": "1"}})
    pieces[1] += "args = []\n"
    assert file.read_bytes().decode() == "".join(pieces).replace("\n", newline)
    Config(file, "servers").write(None)
    assert file.read_bytes().decode() == "".join(pieces[::2]).replace("\n", newline)


@pytest.mark.parametrize(
    "text",
    [
        '[servers.mcp-host]\nurl = "x"',
        '[servers.mcp-host.http_headers]\nA = "1"\n',
        '[servers]\nmcp-host = { url = "x" }\n',
        '[servers]\nmcp-host.url = "x"\n',
        'servers = { mcp-host = { url = "x" } }\n',
    ],
)
def test_each_toml_spelling_of_our_entry_is_replaced_and_removed(tmp_path, text):
    file = tmp_path / "config.toml"
    file.write_text(text)
    Config(file, "servers").write(ENTRY)
    assert tomllib.loads(file.read_text("utf-8")) == {"servers": {"mcp-host": ENTRY}}
    Config(file, "servers").write(None)
    assert "mcp-host" not in file.read_text()


@pytest.mark.parametrize("text", ["", " \n", "{}", "// Nothing yet", '{"servers": {}}'])
def test_an_empty_file_is_filled(tmp_path, text):
    file = tmp_path / "mcp.json"
    file.write_text(text)
    Config(file, "servers").write(ENTRY)
    written = file.read_text("utf-8").removeprefix("// Nothing yet\n")
    assert json.loads(written) == {"servers": {"mcp-host": ENTRY}}


def test_a_comment_inside_our_entry_survives_an_update(tmp_path):
    file = tmp_path / "mcp.json"
    file.write_text('{"servers": {"mcp-host": {\n"url": "x", // why\n"args": []\n}}}')
    Config(file, "servers").write(ENTRY)
    assert "// why" in file.read_text("utf-8")
    assert Config(file, "servers").entry == ENTRY


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("a.json", b'{\n"servers": {"a": 1 "b": 2}}', "line 2"),
        ("a.json", b'{"servers": {,}}', "not valid JSON"),
        ("a.json", b'{"a": 1} /* open', "not valid JSON"),
        ("a.json", b"[]", "not an object"),
        ("a.json", b'{"servers": []}', "does not hold servers"),
        ("a.json", "{}".encode("utf-16"), "not UTF-8"),
        ("a.json", b'{"servers": {"mcp-host": {}, "mcp-host": {}}}', "twice"),
        ("a.toml", b"[servers\n", "not valid TOML"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_left_alone(tmp_path, name, content, why):
    file = tmp_path / name
    file.write_bytes(content)
    with pytest.raises(click.ClickException, match=f"left alone.*{why}"):
        Config(file, "servers").write(None)
    assert list(tmp_path.iterdir()) == [file]
    assert file.read_bytes() == content


@pytest.mark.skipif(os.name == "nt", reason="modes and links")
def test_a_private_file_behind_a_link_stays_private_and_linked(tmp_path):
    real, link = tmp_path / "dotfiles.json", tmp_path / "mcp.json"
    real.write_text("{}")
    real.chmod(0o600)
    link.symlink_to(real)
    backup = Config(link, "servers").write(ENTRY)
    assert link.is_symlink()
    assert Config(real, "servers").entry == ENTRY
    assert {stat.S_IMODE(file.stat().st_mode) for file in (real, backup)} == {0o600}


@pytest.mark.skipif(os.name == "nt", reason="links")
def test_a_link_that_loops_is_explained(tmp_path):
    (link := tmp_path / "mcp.json").symlink_to(link)
    with pytest.raises(click.ClickException, match=r"cannot be read.*symbolic links"):
        Config(link, "servers")


texts = st.text('ab"\\/*,:{}[] \né', max_size=5)
values = st.recursive(
    st.none() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.dictionaries(texts, values, max_size=4), texts, values, st.sampled_from([None, 0, 2]))
def test_edits_agree_with_the_json_module(data, key, value, indent):
    text = jsonc.put(json.dumps(data, indent=indent), [key], value)
    assert json.loads(text) == data | {key: value}
    commented = text.replace("\n", ' // "}, x\n')
    for name in data:
        rest = {k: v for k, v in (data | {key: value}).items() if k != name}
        assert json.loads(jsonc.remove(text, [name])) == rest
        assert jsonc.loads(jsonc.remove(commented, [name])) == rest


@pytest.mark.parametrize(
    ("platform", "name", "place"),
    [
        (
            "darwin",
            "claude-desktop",
            "Library/Application Support/Claude/claude_desktop_config.json",
        ),
        ("win32", "claude-desktop", "AppData/Roaming/Claude/claude_desktop_config.json"),
        ("linux", "claude-desktop", ".config/Claude/claude_desktop_config.json"),
        ("darwin", "vscode", "Library/Application Support/Code/User/mcp.json"),
        ("win32", "vscode", "AppData/Roaming/Code/User/mcp.json"),
        ("linux", "vscode", ".config/Code/User/mcp.json"),
        ("win32", "claude-code", ".claude.json"),
        ("darwin", "cursor", ".cursor/mcp.json"),
        ("linux", "codex", ".codex/config.toml"),
        ("linux", "gemini", ".gemini/settings.json"),
    ],
)
def test_each_system_has_its_place(home, monkeypatch, platform, name, place):
    monkeypatch.setattr(sys, "platform", platform)
    assert CLIENTS[name].file(project=False) == home / place


def test_a_packaged_claude_desktop_reads_its_own_copy(home):
    folder = home / "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude"
    folder.mkdir(parents=True)
    (file := folder / "claude_desktop_config.json").touch()
    assert CLIENTS["claude-desktop"].file(project=False) == file


def test_a_variable_moves_the_file(home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    assert CLIENTS["codex"].file(project=False) == home / "elsewhere/config.toml"
