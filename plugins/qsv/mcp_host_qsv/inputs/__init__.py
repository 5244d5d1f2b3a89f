"""The user's files: finding them, and making the plain copies that qsv reads."""
