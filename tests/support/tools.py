"""Puts a script around one of the real compiler's tools."""

import functools
import os
import shutil
from pathlib import Path

from support import objects as o

_scripts = []


@functools.cache
def _installation(prefix):
    """Another installation, of copies of the driver and symbolic links to all the rest.

    A hard link would change the real driver's stamp, and so void every test's cached probes.
    """
    real = o.prefix_of()
    (prefix / "bin/compiler").mkdir(parents=True)
    for name in ("bin/icpx", "bin/compiler/clang"):
        shutil.copy(real / name, prefix / name)
    os.link(prefix / "bin/compiler/clang", prefix / "bin/compiler/clang++")
    return prefix


def compiler_with(tool, body):
    """Return a driver that runs the script `body` in place of a tool, which is `$real` there.

    The driver runs some of its tools from its own folder, whatever -B says. So this needs another
    installation, which a worker's tests use in turn. It lies beside their folders.
    """
    real, prefix = o.prefix_of(), _installation(Path.cwd().with_name("installation"))
    for earlier in _scripts:
        earlier.unlink()
    for folder in ("", "bin", "bin/compiler"):
        for entry in (real / folder).iterdir():
            if not os.path.lexists(prefix / folder / entry.name):
                (prefix / folder / entry.name).symlink_to(entry)
    path = shutil.which(tool, path=f"{real}/bin/compiler:{os.environ['PATH']}")
    script = prefix / "bin/compiler" / tool
    _scripts[:] = [script]
    script.unlink(missing_ok=True)
    script.write_text(f"#!/bin/sh\nreal={path}\n{body}\n")
    script.chmod(0o755)
    return f"{prefix}/bin/icpx -B{script.parent}"
