"""Runs the compiler's device link for one unit."""
