"""The qsv plugin of mcp-host. `plugin.py` declares what it serves.

Each subpackage imports only those after it: tools, running, planning, workarounds, inputs,
commands, binary.
"""
