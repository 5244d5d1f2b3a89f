"""From a table reference to rows, whatever the format."""
