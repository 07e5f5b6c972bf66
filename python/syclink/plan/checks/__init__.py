"""Checks a plan. A check is a function from a `PlannedLink` to findings, listed in run.py."""
