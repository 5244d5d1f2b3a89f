"""All that is special to an acoustic-monitoring (Skraak) database: finding one, and its prompts."""
