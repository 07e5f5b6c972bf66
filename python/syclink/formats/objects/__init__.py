"""Finds device code in what a compiler writes: objects, archives and offload bundles."""
