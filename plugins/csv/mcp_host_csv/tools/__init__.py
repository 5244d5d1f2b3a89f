"""The tools, each a typed function."""
