"""Finds the compiler driver and parses its command line. Every link imports this package."""
