"""Driver and linker command lines to inputs and options."""
