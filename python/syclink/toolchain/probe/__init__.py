"""Probes an installed compiler for its version, its layout and the commands that it would run."""
