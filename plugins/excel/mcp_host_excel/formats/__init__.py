"""What each format says about its cells, beyond the values that calamine gives."""
