"""Syclink links SYCL device code. Only the command line and the build modules are public.

This file runs only in a checkout. pyproject.toml gives a wheel one with a constant version.
"""

import runpy
from pathlib import Path

_TOOL = Path(__file__).resolve().parents[2] / "tools/checkout_version.py"
__version__: str = runpy.run_path(str(_TOOL))["version"]()
