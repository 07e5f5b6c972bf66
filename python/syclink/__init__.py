"""Syclink links SYCL device code. Its public surface is the command line and the build modules."""

__version__ = "0.1.0"
