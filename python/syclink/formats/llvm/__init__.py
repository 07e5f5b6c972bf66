"""Reads the symbols and code in LLVM bitcode of any recent version, and edits their linkage."""
