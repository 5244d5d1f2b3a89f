"""Files: the user's folders, the cache, and knowing when a file has changed."""
