"""Makes a folder that looks like the compiler's installation, but whose `icpx` is syclink-icpx.

Tools such as PyTorch look for the SYCL runtime and its headers beside the real path of `icpx`.
"""

import os
import shlex
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

from syclink import process
from syclink.cache.keys import key_of
from syclink.driver import stand_in
from syclink.driver.discovery import USUAL_DRIVER, find_compiler, has_compiler
from syclink.errors import ToolError

# The compiler's own programs. Its folder may hold others, which we must not move forward on PATH.
_OWN_PROGRAMS = ("icx", "sycl-", "compiler")


def make_wrapper_folder(cache_folder: str) -> Path:
    """Return the folder for this installation of Syclink and today's compiler, made if need be."""
    folders = [os.path.dirname(sys.argv[0]), sysconfig.get_path("scripts"), *os.get_exec_path()]
    command = process.find_program(stand_in.NAME, folders)
    if command is None:
        raise ToolError(f"{stand_in.NAME} is not installed; install Syclink with pip")
    command = os.path.realpath(command)
    # A setup.py may ask for the folder where there is no compiler, to make a source archive.
    compiler = os.path.realpath(find_compiler()) if has_compiler("", "") else ""
    home = _own_folder(cache_folder) or _own_folder(tempfile.gettempdir())
    if home is None:
        raise ToolError(f"cannot make a folder in {cache_folder}; set SYCLINK_CACHE_DIR")
    top = home / key_of(command, compiler)[:16]
    if not top.exists():
        _remove_orphans(home)
        with tempfile.TemporaryDirectory(dir=home) as scratch:
            _fill(made := Path(scratch, "new"), command, compiler)
            try:
                made.rename(top)
            except OSError:  # another process may have been quicker
                if not top.exists():
                    raise
    return top / stand_in.WRAPPER_FOLDER


def _own_folder(parent: str) -> Path | None:
    """Return a folder that only this user can write to: its owner chooses what a build runs."""
    folder = Path(parent, f"syclink-wrappers-{os.getuid()}")
    try:
        folder.mkdir(mode=0o755, parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if folder.lstat().st_uid == os.getuid() else None


def _fill(top: Path, command: str, compiler: str) -> None:
    programs = top / stand_in.WRAPPER_FOLDER
    programs.mkdir(parents=True)
    (top / "command").symlink_to(command)
    (programs / USUAL_DRIVER).write_text(f'#!/bin/sh\nexec {shlex.quote(command)} "$@"\n')
    (programs / USUAL_DRIVER).chmod(0o755)
    if not compiler:
        return
    real = Path(compiler).parent
    for each in real.iterdir():
        if each.name.startswith(_OWN_PROGRAMS):
            (programs / each.name).symlink_to(each)
    for each in real.parent.iterdir():
        if each.name != programs.name:
            (programs.parent / each.name).symlink_to(each)


def _remove_orphans(home: Path) -> None:
    """Remove the folders of installations that are gone, as those of isolated builds soon are."""
    for link in home.glob("*/command"):
        if not link.exists():
            shutil.rmtree(link.parent, ignore_errors=True)
