"""Starts mcp-host in a desktop extension: `server.py PLUGIN,PLUGIN FOLDER...`."""

import os
import sys

from mcp_host import launch

# What an app may pass for a setting that the user left empty.
_UNFILLED = "${user_config."


def main() -> None:
    for name in [name for name, value in os.environ.items() if value.startswith(_UNFILLED)]:
        del os.environ[name]
    plugins, *given = sys.argv[1:]
    folders = [folder for folder in given if folder and not folder.startswith(_UNFILLED)]
    if not folders:  # the host would serve the current folder, which is the extension itself
        sys.exit("Choose a folder in this extension's settings.")
    launch(plugins, roots=folders, arguments=())


if __name__ == "__main__":
    main()
