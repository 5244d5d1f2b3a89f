"""The zip package of a workbook: parts, content types and relationships. It knows no cells."""
