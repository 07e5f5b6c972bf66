"""Bytes to records: ELF, archives, bundles, bitcode, images and the device interface."""
