"""The files that stand for an ocloc's identity."""

import os
import shutil
from pathlib import Path

from support import objects as o
from syclink.toolchain.probe.ocloc import loaded_files


def named(paths, prefix):
    return [path for path in paths if Path(path).name.startswith(prefix)]


def test_libraries_are_found_through_a_wrapper_script():
    o.needs_ocloc()
    wrapper = Path("wrapper").absolute()
    wrapper.write_text(f'#!/bin/sh\n"{shutil.which("ocloc")}" "$@"\n')
    wrapper.chmod(0o755)
    loaded, watched = loaded_files(str(wrapper))
    assert all(named(loaded, name) for name in ("ocloc", "libocloc.so", "libigc.so"))
    assert all(map(os.path.isfile, loaded))
    assert "/etc/ld.so.cache" in watched
    assert os.listdir() == ["wrapper"]


def test_a_library_that_appears_at_a_watched_path_is_loaded(monkeypatch, tmp_path):
    o.needs_ocloc()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    loaded, watched = loaded_files("ocloc")
    earlier = str(tmp_path / "libc.so.6")
    assert earlier in watched
    assert earlier not in loaded
    os.symlink("/lib/x86_64-linux-gnu/libc.so.6", earlier)
    loaded, watched = loaded_files("ocloc")
    assert earlier in loaded
    assert earlier not in watched


def test_an_ocloc_that_fails_still_has_files():
    o.needs_ocloc()
    assert named(loaded_files("ocloc", "bogus")[0], "libocloc.so")
