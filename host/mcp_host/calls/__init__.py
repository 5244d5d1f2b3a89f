"""The one path of a call: look up, check, run, and fit the reply to its budget."""
