"""Workbooks as tables: drivers for their formats, and a tool that writes several sheets."""
