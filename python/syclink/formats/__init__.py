"""Readers and writers for ELF, archives, bundles, bitcode, images and the device interface."""
