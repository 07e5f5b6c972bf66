"""Works out which of a toolchain's files and flags go into a unit's cache key."""
