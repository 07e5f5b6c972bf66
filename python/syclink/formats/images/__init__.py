"""Reads linked device images: the table that registers them, and each vendor's own format."""
