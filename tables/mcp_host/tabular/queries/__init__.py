"""Exact queries on a `Table`, so that every plugin that aggregates gives the same answer.

They run in DuckDB, which the extra `mcp-host-tables[queries]` brings.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
