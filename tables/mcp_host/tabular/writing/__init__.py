"""Writing a table in the format that its name asks for."""
