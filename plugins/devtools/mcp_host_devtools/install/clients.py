"""Where each client keeps its servers, and in what shape."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import click


@dataclass(frozen=True)
class Client:
    title: str
    user_file: str
    """Below `~`, or below the system's folder for application settings if it has no `~`."""
    project_file: str | None
    next_step: str
    key: str = "mcpServers"
    names_transport: bool = False
    folder_variable: str = ""
    """An environment variable that moves the user's file to another folder."""
    most_tools: int | None = None
    """How many tools it takes from all servers together."""
    home_variable: str = ""
    """An environment variable that stands for `~`."""
    needs_required: bool = False
    """Without `required`, it waits a second for a server and then silently goes on without it."""
    asks_unless_read_only: bool = False
    """It would ask before each call of a tool that can also save, or refuse it when unattended."""

    def file(self, *, project: bool) -> Path:
        if project:
            if self.project_file is None:
                raise click.UsageError(f"{self.title} has no project file. Leave out --project.")
            return Path.cwd() / self.project_file
        usual = Path(self.user_file)
        if moved := os.environ.get(self.folder_variable):
            return Path(moved).expanduser().absolute() / usual.name
        if home := os.environ.get(self.home_variable):
            return Path(home).expanduser().absolute() / usual.relative_to("~")
        if self.user_file.startswith("~"):
            return usual.expanduser()
        return _store_copy(usual) or _settings_folder() / usual


CLIENTS = {
    "claude-desktop": Client(
        "Claude Desktop",
        "Claude/claude_desktop_config.json",
        None,
        "Quit Claude Desktop and open it again.",
    ),
    "claude-code": Client(
        "Claude Code",
        "~/.claude.json",
        ".mcp.json",
        "Start Claude Code again; /mcp shows the server.",
        names_transport=True,
        folder_variable="CLAUDE_CONFIG_DIR",
    ),
    "cursor": Client(
        "Cursor", "~/.cursor/mcp.json", ".cursor/mcp.json", "Restart Cursor.", most_tools=40
    ),
    "vscode": Client(
        "VS Code",
        "Code/User/mcp.json",
        ".vscode/mcp.json",
        'In VS Code, run "MCP: List Servers" and start it.',
        key="servers",
        most_tools=128,
        names_transport=True,
    ),
    "codex": Client(
        "Codex",
        "~/.codex/config.toml",
        ".codex/config.toml",
        "Start Codex again; /mcp shows the server.",
        key="mcp_servers",
        folder_variable="CODEX_HOME",
        needs_required=True,
        asks_unless_read_only=True,
    ),
    "gemini": Client(
        "Gemini CLI",
        "~/.gemini/settings.json",
        ".gemini/settings.json",
        "Start Gemini CLI again; /mcp shows the server.",
        home_variable="GEMINI_CLI_HOME",
        asks_unless_read_only=True,
    ),
}


def _settings_folder() -> Path:
    variable, usual = {
        "darwin": ("", "Library/Application Support"),
        "win32": ("APPDATA", "AppData/Roaming"),
    }.get(sys.platform, ("XDG_CONFIG_HOME", ".config"))
    return Path(os.environ.get(variable) or Path.home() / usual)


def _store_copy(file: Path) -> Path | None:
    """An app from an MSIX package on Windows reads its private copy of AppData first."""
    packages = Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local") / "Packages"
    copies = packages.glob(f"{file.parts[0]}_*/LocalCache/Roaming/{file.as_posix()}")
    return min(copies, default=None)
