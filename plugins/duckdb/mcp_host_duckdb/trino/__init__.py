"""A Trino cluster as the database."""
