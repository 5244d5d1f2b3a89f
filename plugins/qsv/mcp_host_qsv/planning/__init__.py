"""Checking a call before anything runs, and listing the files that it will read and write."""
