"""Divides the bound code into units, and describes the bitcode of each."""
