"""From entry points and settings to the catalog of what is served."""
