"""The cache that all of a user's build trees share: its keys, and where entries are kept."""

REMOTE_VARIABLE = "SYCLINK_REMOTE_CACHE"
