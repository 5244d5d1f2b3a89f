"""The installed qsv: finding it, reading its help, and starting it in a sandbox."""
