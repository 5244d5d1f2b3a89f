"""`duckdb-mcp FILE`: this plugin alone, on one database."""

import argparse
import sys

from mcp_host import launch


def main() -> None:
    words = sys.argv[1:]
    file = words.pop(0) if words and not words[0].startswith("-") else None
    # The options of mcp-server-motherduck and mcp-server-duckdb that have a meaning here.
    parser = argparse.ArgumentParser("duckdb-mcp", add_help=False, allow_abbrev=False)
    parser.add_argument("--db-path", default=file)
    parser.add_argument("--readonly", action="store_true")
    known, others = parser.parse_known_args(words)
    if {"-h", "--help"} & set(others):
        print("Usage: duckdb-mcp [FILE] [OPTIONS]\n\nServes FILE with the options of:\n")
    launch(
        "duckdb",
        settings={"duckdb.database": known.db_path} if known.db_path else {},
        arguments=[*others, "--read-only"] if known.readonly else others,
    )
