"""Finds out what an installed compiler is, and what it would do."""
