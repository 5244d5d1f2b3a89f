"""Comparing two tables under a key."""
