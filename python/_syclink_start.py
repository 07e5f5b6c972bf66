"""Starts Syclink isolated from PYTHONHOME and PYTHONPATH, which may be meant for another Python.

Python starts without them, and the tools that we run get them unchanged. A package is looked for
in the prefix that Syclink was installed to, in Python's own folders, and only then in PYTHONPATH.

This module is outside the package because it finds the package. The `syclink` script points Python
to a second copy of it in share/syclink/, so the command works even where Python does not know the
prefix, as in pip's isolated builds.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec


class _PythonPathFinder:
    """An import finder that runs last, and searches PYTHONPATH."""

    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        # The standard library tries to import modules that exist only on other systems.
        if path is not None or name in sys.stdlib_module_names:
            return None
        from importlib.machinery import PathFinder

        folders = os.environ.get("PYTHONPATH", "").split(":")
        return PathFinder.find_spec(name, list(filter(None, folders)))


def command() -> None:
    """Run the `syclink` command, for the script of that name."""
    import site

    del os.environ["PYTHONPATH"]
    for name in ("PYTHONHOME", "PYTHONPATH"):
        if f"_SYCLINK_{name}" in os.environ:
            os.environ[name] = os.environ.pop(f"_SYCLINK_{name}")
    scripts = os.path.realpath(os.path.dirname(sys.argv[0]))
    sys.argv[0] = f"{scripts}/syclink"
    prefix = os.path.dirname(scripts)
    if prefix != os.path.realpath(sys.prefix):
        is_flat = os.path.exists(f"{prefix}/syclink/__init__.py")  # after `pip install --target`
        own = [prefix] if is_flat else site.getsitepackages([prefix])
        sys.path[:0] = [folder for folder in own if folder not in sys.path]
    run(sys.argv[1:])


def run(words: list[str]) -> None:
    """Run a subcommand once `sys.path` is complete, and exit. The script in hooks/ starts here."""
    sys.meta_path.append(_PythonPathFinder())
    from syclink.cli.main import main

    status = main(words)
    try:
        sys.stderr.flush()
        sys.stdout.flush()  # `main` does not flush after an error
    finally:
        os._exit(status)  # Python's teardown would delay every link, and a large one most
