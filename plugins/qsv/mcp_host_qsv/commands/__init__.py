"""qsv's commands: their arguments, what each reads and prints, and what each is allowed."""
