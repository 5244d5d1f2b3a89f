"""The text of formulas: what they refer to, and how that moves. Nothing is computed here."""
