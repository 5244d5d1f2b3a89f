"""Reading the `mcpServers` config that MCP clients share. Every refusal is a `ToolError`."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcp_host.errors import ToolError, did_you_mean

__all__ = [
    "Config",
    "HttpServer",
    "OAuth",
    "Server",
    "StdioServer",
    "blank_comments",
    "plain_json",
    "read_servers",
]

_URL_KEYS = ("url", "httpUrl", "serverUrl")
_HTTP_TYPES = ("http", "streamable-http", "streamable_http", "streamableHttp", "sse")
_VARIABLE = re.compile(r"\$(\$)?\{(?:env:)?([^{}]*?)(?::-([^{}]*))?\}")
# Each matches strings too, so as to pass over what is inside them. The group is what goes.
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{,]\s*,|(,)(?=\s*[}}\]])")
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+:[\t -~]*", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class StdioServer:
    command: str
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict, repr=False)
    cwd: str | None = None
    mode: str = "auto"


@dataclass(frozen=True, kw_only=True)
class OAuth:
    """How to log in. Without a client's id, the client registers itself."""

    issuer: str | None = None
    client_id: str | None = None
    client_secret: str | None = field(default=None, repr=False)
    redirect_uri: str | None = None
    scopes: list[str] | None = None


@dataclass(frozen=True, kw_only=True)
class HttpServer:
    url: str = field(repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    sse: bool = False
    mode: str = "auto"
    oauth: OAuth | None = None


Server = StdioServer | HttpServer
Config = str | os.PathLike[str] | Mapping[str, Any]


def read_servers(config: Config, *, problems: dict[str, str] | None = None) -> dict[str, Server]:
    """The enabled servers by name. Keys that only other clients know are passed over.

    Given `problems`, an entry that cannot be used is noted there, and the others are returned.
    """
    if isinstance(config, Mapping):
        origin, file, document = "The config", Path.cwd() / "config", config
    else:
        origin, file = os.fspath(config), Path(config).expanduser()
        document = _load(file)
    entries = None
    if isinstance(document, Mapping):
        entries = document.get("mcpServers") or document.get("servers")
    if not isinstance(entries, Mapping):
        raise ToolError(
            f'{origin} lists no servers. It needs {{"mcpServers": {{"NAME": {{"command": ...}}}}}}.'
        )
    servers = {}
    for name, entry in entries.items():
        try:
            if not isinstance(entry, Mapping):
                raise ValueError('it must be an object with a "command" or a "url".')
            given = {key: value for key, value in entry.items() if value is not None}
            if _flag(given, "enabled", True) and not _flag(given, "disabled", False):
                servers[name] = _server(_in_common_syntax(given, file))
        except ValueError as error:
            problem = f'{origin}, server "{name}": {error}'
            if problems is None:
                raise ToolError(problem) from None
            problems[name] = problem
    if not servers and not problems:
        raise ToolError(f'{origin}: every server is "disabled".')
    return servers


def plain_json(text: str) -> str:
    """The text with spaces for the comments and trailing commas that editors allow.

    Libraries for such JSON either move the positions in errors or, as JSON5, drop the backslash
    of a path such as C:\\Users without a word.
    """
    return _blank(_TRAILING_COMMA, blank_comments(text))


def blank_comments(text: str) -> str:
    """The text with spaces for its comments, so that positions and line numbers stay."""
    return _blank(_COMMENT, text)


def _blank(pattern: re.Pattern[str], text: str) -> str:
    def replace(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        return re.sub(r"[^\n]", " ", match[1])

    return pattern.sub(replace, text)


def _load(file: Path) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if found.setdefault(key, value) != value:
                raise ToolError(f'{file} has "{key}" twice in one object. Rename or remove one.')
        return found

    try:
        content = file.read_bytes()
        text = content.decode(json.detect_encoding(content))
        return json.loads(plain_json(text), object_pairs_hook=unique)
    except OSError as error:
        raise ToolError(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ToolError(f"{file} is not Unicode text. Save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise ToolError(
            f"{file} is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno}). "
            "Text goes in straight double quotes, and a backslash is written twice."
        ) from None


def _in_common_syntax(value: Any, file: Path) -> Any:
    """Fill in the variables that only VS Code, Cursor or Gemini CLI has."""
    if isinstance(value, Mapping):
        return {key: _in_common_syntax(item, file) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_in_common_syntax(item, file) for item in value]
    if not isinstance(value, str):
        return value
    folder = file.absolute().parent
    if folder.name == ".gemini":
        value = re.sub(r"\$(\w+)", lambda m: f"${{{m[1]}}}" if m[1] in os.environ else m[0], value)
    project = folder.parent if folder.name in (".vscode", ".cursor") else Path.cwd()
    known = {"workspaceFolder": str(project), "workspaceFolderBasename": project.name}
    known |= {"userHome": str(Path.home()), "pathSeparator": os.sep, "/": os.sep}
    return re.sub(r"(?<!\$)\$\{([\w/]+)\}", lambda match: known.get(match[1], match[0]), value)


def _flag(entry: Mapping[str, Any], key: str, default: bool) -> bool:
    value = entry.get(key, default)
    if not isinstance(value, bool):
        raise ValueError(f'"{key}" must be true or false, without quotes.')
    return value


def _server(entry: Mapping[str, Any]) -> Server:
    addresses = [key for key in ("command", *_URL_KEYS) if key in entry]
    if not addresses:
        raise ValueError(f'it needs a "command" or a "url", and has {json.dumps(list(entry))}.')
    if len(addresses) > 1:
        raise ValueError(f'it has both "{addresses[0]}" and "{addresses[1]}". Keep one.')
    key = addresses[0]
    address, mode = _text(entry[key], key), _choice(entry, "mode", ("auto", "legacy"))
    if not address.strip():
        raise ValueError(f'"{key}" is empty.')
    if key != "command":
        kind = _choice(entry, "type", _HTTP_TYPES)
        if not re.match(r"https?://[^/\s]", address, re.IGNORECASE):
            raise ValueError(f'"{key}" must start with http:// or https:// and a host.')
        return HttpServer(
            url=address, headers=_headers(entry), sse=kind == "sse", mode=mode, oauth=_oauth(entry)
        )
    _choice(entry, "type", ("stdio",))
    args = entry.get("args", [])
    if not isinstance(args, list | tuple):
        raise ValueError('"args" must be a list, with one item for each word.')
    return StdioServer(
        command=os.path.expanduser(address),
        args=[_text(word, "args") for word in args],
        env=_table(entry, "env"),
        cwd=os.path.expanduser(_text(entry.get("cwd", ""), "cwd")) or None,
        mode=mode,
    )


def _choice(entry: Mapping[str, Any], key: str, choices: tuple[str, ...]) -> str:
    value = str(entry.get(key, choices[0]))
    if value not in choices:
        raise ValueError(f'"{key}" cannot be "{value}" here. Choices: {", ".join(choices)}.')
    return value


def _headers(entry: Mapping[str, Any]) -> dict[str, str]:
    headers = {name: value.strip() for name, value in _table(entry, "headers").items()}
    for name, value in headers.items():
        if ":" in name or not _HEADER.fullmatch(f"{name}:{value}"):
            raise ValueError(f'the header "{name}" must be a plain name and one line of ASCII.')
    return headers


def _oauth(entry: Mapping[str, Any]) -> OAuth | None:
    given = entry.get("oauth", entry.get("auth") == "oauth")
    if not isinstance(given, Mapping):
        return OAuth() if given is True else None
    if given.get("enabled") is False:
        return None

    def text(key: str) -> str | None:
        return _text(given[key], f"oauth.{key}") if given.get(key) else None

    scopes = given.get("scopes")
    if scopes is not None:
        words = scopes if isinstance(scopes, list | tuple) else [scopes]
        scopes = " ".join(_text(word, "oauth.scopes") for word in words).split()
    return OAuth(
        issuer=text("issuer"),
        client_id=text("clientId"),
        client_secret=text("clientSecret"),
        redirect_uri=text("redirectUri"),
        scopes=scopes,
    )


def _table(entry: Mapping[str, Any], key: str) -> dict[str, str]:
    table = entry.get(key, {})
    if not isinstance(table, Mapping):
        raise ValueError(f'"{key}" must be an object of names and values.')
    return {name: _text(value, f"{key}.{name}") for name, value in table.items()}


def _text(value: Any, key: str) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, int):
        return json.dumps(value)
    if not isinstance(value, str):
        raise ValueError(f'"{key}" must be text, in quotes.')
    return _VARIABLE.sub(_expand, value)


def _expand(match: re.Match[str]) -> str:
    escaped, name, default = match.groups()
    if escaped:
        return match[0][1:]
    if default is not None:
        return os.environ.get(name) or default
    if name.startswith("input:"):
        raise ValueError(f"only VS Code can ask for {match[0]}. Use ${{NAME}} and set NAME.")
    if name not in os.environ:
        raise ValueError(
            f"the environment variable {name} is not set.{did_you_mean(name, os.environ)} "
            f"Set it, or write ${match[0]} to pass that text on."
        )
    return os.environ[name]
