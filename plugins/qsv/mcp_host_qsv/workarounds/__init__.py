"""Where qsv would give a wrong or misleading answer: what is changed, and what is said."""
