"""What a column holds: notations, and the evidence that decides between them."""
