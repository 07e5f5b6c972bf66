"""Finds out how many processes may run at once: by cores, memory and the jobserver."""
