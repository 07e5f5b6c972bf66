"""Reads and checks finished files, for `syclink inspect`, `check`, `report` and `diff`."""
