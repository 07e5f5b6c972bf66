"""Parses and names device targets, and says which target's code runs on which device."""
