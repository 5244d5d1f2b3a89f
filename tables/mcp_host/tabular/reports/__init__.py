"""What reports put around their data: titles, headers, totals and notes."""
