"""Reads a link's input files and their device code, and finds which ones the host link takes."""
