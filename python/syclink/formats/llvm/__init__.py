"""LLVM bitcode of any recent version: its symbols, their code, and edits to their linkage."""
