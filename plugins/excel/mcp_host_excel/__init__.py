"""Workbooks in layers: a package, its parts, computed results, and the tables and edits on top."""
