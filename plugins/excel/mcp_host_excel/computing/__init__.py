"""Results for the formulas that need one. A library computes; this decides what to trust."""
