"""Turns a plan's units into objects with device images, in parallel and through the cache."""
