"""Running a planned step in a scratch folder, and handing over what it made."""
