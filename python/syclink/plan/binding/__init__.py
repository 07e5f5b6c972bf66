"""Decides which definition each device symbol gets, one target at a time."""
