"""Looks for processes that a command left behind."""

from pathlib import Path


def survivors(session):
    """Return the number and name of each living process of a session."""
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        try:
            name, bracket, rest = status.read_text().rpartition(")")
            state, _, _, its_session = rest.split()[:4]
        except OSError:
            continue
        found += [name + bracket] if int(its_session) == session and state != "Z" else []
    return found
