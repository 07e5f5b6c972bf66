"""Limits on reading inputs. docs/reference/limitations.md lists them."""

NESTING = 32
"""How deep response files, linker scripts and thin archives may nest."""

TEXT_BYTES = 64 << 20
"""All the response files of one command, or one linker script."""

TEXT_FILES = 10_000
"""Response files or linker scripts opened for one command."""

MODULE_BYTES = 2 << 30
"""One device module, image or packed file, once decompressed."""

MANIFEST_BYTES = 256 << 20
"""The manifest of a device interface, once decompressed."""

PARSE_SECONDS = 600
"""Processor time to read one module."""

PARSE_BYTES_PER_BYTE = 400
"""Memory to read one module: this much per byte of bitcode, plus PARSE_BYTES."""

PARSE_BYTES = 2 << 30

WHEEL_BYTES = 16 << 30
"""All the binaries in one wheel, once decompressed."""

REMOTE_ENTRY_BYTES = 256 << 20
"""One entry of the remote cache. A larger one is neither stored nor used."""
