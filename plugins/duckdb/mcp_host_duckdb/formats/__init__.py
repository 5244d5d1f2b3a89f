"""Format drivers for Parquet, JSON and SQLite, through which every tool reads them."""
