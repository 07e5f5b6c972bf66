"""Puts a plan, and the call chains of its findings, into words."""
