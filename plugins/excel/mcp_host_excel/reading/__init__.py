"""From a table reference to the rows of a sheet, whatever the format."""
