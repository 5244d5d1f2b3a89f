"""Writing a new workbook."""
