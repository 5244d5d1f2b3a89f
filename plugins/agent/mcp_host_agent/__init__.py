"""A client for many MCP servers, and an agent over their tools. `__init__.pyi` has the names."""

import lazy_loader

# They load on first use: the client needs no LangChain, and `--help` no SDK.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
