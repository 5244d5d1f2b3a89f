"""The query_files tool, as far as it runs in the server."""
