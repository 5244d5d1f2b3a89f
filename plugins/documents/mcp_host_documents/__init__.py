"""The tables of HTML and Word files."""
