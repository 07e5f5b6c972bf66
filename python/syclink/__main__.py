"""Runs the `syclink` command, as `python -m syclink`."""

from syclink.cli.main import main

raise SystemExit(main())
