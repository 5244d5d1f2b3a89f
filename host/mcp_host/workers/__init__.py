"""Worker processes, for native code that a file can make crash, spin or take all memory."""
