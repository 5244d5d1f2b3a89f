"""What read_cells shows: a range, an outline, a trace."""
