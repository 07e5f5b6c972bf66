"""Performs the host link: completes its command line, adds objects and verifies its output."""
