"""The host link: its command line, the objects that we add, and the check of its output."""
