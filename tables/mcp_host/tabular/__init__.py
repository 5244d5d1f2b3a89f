"""One reading of a table, so that every engine sees the same rows and the same values.

`Tables` is the door: `open` takes a reference to a file, a sheet or many files and gives a `Table`,
and `output` writes one. For delimited text alone, `detect` gives a `Layout` from the start of a
file, `batches` streams its rows, and `load` reads it whole. Every refusal is a `ToolError`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
