"""Delimited text: from bytes to rows."""
