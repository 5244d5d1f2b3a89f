"""A small MCP server that serves whatever its installed plugins can do.

A plugin needs only the names in `__init__.pyi`. Start with `hookspecs.py`.
"""

from pkgutil import extend_path

import lazy_loader

__path__ = extend_path(__path__, __name__)  # other distributions add `client` and `tabular`
__version__ = "0.1.0+src"

# Names load on first use, so that `mcp-host --help` and a worker pay for none of them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
