"""`icfmcp PATH... [OPTIONS]`: this plugin alone, on these folders and `.icf` files."""

import json
import os
import sys
from itertools import takewhile

from mcp_host import launch


def main() -> None:
    paths = list(takewhile(lambda word: not word.startswith("-"), sys.argv[1:]))
    files = [path for path in paths if _is_file(path)]
    # A file's folder is a root so that its index can be read, but its neighbours are not served.
    roots = []
    for path in paths:
        if path in files:
            roots.append(os.path.dirname(path) or ".")
        else:
            roots.append(path)
    settings = {"icf.paths": json.dumps(paths)} if files else {}
    launch("icf", roots=roots, settings=settings, arguments=sys.argv[1 + len(paths) :])


def _is_file(path: str) -> bool:
    """The host expands variables such as ${HOME} later, so the name may have to tell."""
    place = os.path.expanduser(path)
    return os.path.isfile(place) or (path.lower().endswith(".icf") and not os.path.isdir(place))
