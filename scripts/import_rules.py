"""Check the import rules. `lint-imports` alone would miss `client` and `tabular`."""

from importlinter.cli import lint_imports_command

import mcp_host

# import-linter asks the spec, which lists only the first folder of an editable install.
assert mcp_host.__spec__
mcp_host.__spec__.submodule_search_locations = list(mcp_host.__path__)
lint_imports_command()
