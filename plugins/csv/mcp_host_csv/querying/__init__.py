"""Filters and aggregations as SQL, and the DuckDB that runs it."""
