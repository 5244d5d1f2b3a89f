"""Changing a workbook in place: operations, and all that must follow from them."""
