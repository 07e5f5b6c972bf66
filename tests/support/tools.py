"""Puts a script around one of the real compiler's tools."""

import os
import shutil
from pathlib import Path

from support import objects as o


def compiler_with(tool, body):
    """Return a driver that runs the script `body` in place of a tool, which is `$real` there.

    The driver runs some of its tools from its own folder, whatever -B says. So this makes another
    installation, of hard links or copies of the driver and symbolic links to all the rest.
    """
    real, prefix = o.prefix_of(), Path("installation").absolute()
    (prefix / "bin/compiler").mkdir(parents=True)
    for folder in ("", "bin", "bin/compiler"):
        for entry in (real / folder).iterdir():
            if not (prefix / folder / entry.name).exists():
                (prefix / folder / entry.name).symlink_to(entry)
    for program in (
        prefix / "bin/icpx",
        *(prefix / "bin/compiler" / n for n in ("clang", "clang++")),
    ):
        target = program.resolve()
        program.unlink()
        try:
            os.link(target, program)
        except OSError:
            shutil.copy(target, program)
    path = shutil.which(tool, path=f"{real}/bin/compiler:{os.environ['PATH']}")
    script = prefix / "bin/compiler" / tool
    script.unlink(missing_ok=True)
    script.write_text(f"#!/bin/sh\nreal={path}\n{body}\n")
    script.chmod(0o755)
    return f"{prefix}/bin/icpx -B{script.parent}"
