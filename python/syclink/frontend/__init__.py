"""The entry points of a link, before the driver or as its hook, and build system support."""
