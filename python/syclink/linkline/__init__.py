"""Linker command lines, the files that they name, and Syclink's own link options."""
