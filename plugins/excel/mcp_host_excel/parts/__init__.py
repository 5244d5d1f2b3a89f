"""The parts of an xlsx workbook, read in place and patched in place."""
