"""The process that runs DuckDB. Nothing in the server imports this package."""
