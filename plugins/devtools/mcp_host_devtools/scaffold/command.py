"""Create a plugin to start from, with passing tests."""

import os
import re
import sys
from importlib.metadata import entry_points
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

import click

from mcp_host import __version__
from mcp_host_devtools.saving import save
from mcp_host_devtools.targets import shell_line

# Leaves room for "_count_words" in the 40 characters of a tool's name.
_MAX_NAME_LENGTH = 28

_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    ".gitignore": "gitignore",
    "$package/__init__.py": "init.py",
    "$package/plugin.py": "plugin.py",
    "$package/settings.py": "settings.py",
    "$package/texts.py": "texts.py",
    "$package/py.typed": None,
    "tests/test_$plugin.py": "tests.py",
}
_WIDGET_FILES = {
    "$package/widget.py": "widget.py",
    "$package/widget.html": "widget.html",
    "tests/test_widget.py": "widget_tests.py",
}
_WIDGET_TEXTS = {
    "widget_import": "from . import widget\n",
    "widget_argument": "\n            widget=widget.URI,",
    "widget_resource": "\n        Resource(widget.page, uri=widget.URI),",
    "widget_row": "| `widget.html`, beside them | The page that shows the tool's result |\n",
}


@click.command(epilog="\b\nExample:\n  mcp-host new weather")
@click.argument("name")
@click.option("--widget", is_flag=True, help="Add a page that shows the tool's result.")
def new(name: str, widget: bool = False) -> None:
    """Create mcp-host-NAME/ here: a plugin to start from.

    It has a tool, a resource, a prompt, a capability, a hint, a setting and passing tests.
    """
    slug = _slug(name)
    plugin = slug.replace("-", "_")
    folder = Path(f"mcp-host-{slug}")
    if os.path.lexists(folder):
        raise click.ClickException(f"{folder} already exists. Choose another name, or move it.")
    if plugin == "host" or plugin in entry_points(group="mcp_host.plugins").names:
        raise click.ClickException(f'The name "{plugin}" is taken here. Choose another.')
    if find_spec(f"mcp_host_{plugin}"):
        raise click.ClickException(f"{folder} is already installed. Choose another name.")

    values = {"slug": slug, "plugin": plugin, "package": f"mcp_host_{plugin}", "host": __version__}
    values |= _WIDGET_TEXTS if widget else dict.fromkeys(_WIDGET_TEXTS, "")
    for path, template in (_FILES | _WIDGET_FILES if widget else _FILES).items():
        source = files(__package__) / "template" / f"{template}.tmpl"
        text = Template(source.read_text("utf-8")).substitute(values) if template else ""
        save(folder / Template(path).substitute(values), text.encode())

    python = sys.executable
    installer = [python, "-m", "pip", "install"]
    if not find_spec("pip"):  # as in an environment that uv made
        installer = ["uv", "pip", "install", "--python", python]
    steps = [
        ["cd", str(folder)],
        [*installer, "-e", ".[test]"],
        [python, "-m", "pytest"],
        ["mcp-host", "call", f"{plugin}_count_words", "path=README.md"],
        ["mcp-host", "inspect", "--reload", "--plugins", plugin],
    ]
    click.echo("\n  ".join([f"Created {folder}. Next:", *map(shell_line, steps)]))


def _slug(name: str) -> str:
    slug = name.lower().replace("_", "-").removeprefix("mcp-host-")
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", slug) or len(slug) > _MAX_NAME_LENGTH:
        raise click.BadParameter(
            f"Use up to {_MAX_NAME_LENGTH} letters (a to z), digits and single hyphens, "
            'with a letter first, as in "sales-report".',
            param_hint="NAME",
        )
    return slug
