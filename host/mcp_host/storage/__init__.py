"""Files: the user's folders, kept versions, the cache, and knowing when a file has changed."""
