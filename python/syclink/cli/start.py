"""The `syclink` command's entry point: restores the variables that its script set aside."""

import os

from syclink.cli import main as commands


def main() -> int:
    """Give PYTHONHOME and PYTHONPATH back to the environment, then run the command."""
    for name in ("PYTHONHOME", "PYTHONPATH"):
        if value := os.environ.pop(f"_SYCLINK_{name}", ""):
            os.environ[name] = value
    if os.environ.get("PYTHONPATH"):
        from syclink.frontend import python_path

        python_path.add_missing_dependencies()
    return commands.main()
