"""A change to any tool, or to which tool runs, is seen through the cache."""

import os
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import link, output_of, run
from syclink.cache.store import Cache
from syclink.driver.device_flags import sort_flags
from syclink.driver.discovery import real_program
from syclink.driver.line import DriverLine, group
from syclink.linkline.handover import COMPILE_HOOK_FLAG, LINK_HOOK_FLAG
from syclink.targets.parse import parse_target
from syclink.toolchain.identity.ingredients import tool_digests
from syclink.toolchain.link.pipeline import UnitKind, pipeline_for
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.ocloc import loaded_files
from xxhash import xxh3_128_hexdigest


def identity(target, *flags):
    compiler = Compiler(shutil.which("icpx"), Cache())
    return pipeline_for(
        compiler, sort_flags(group(flags), (), []), False, UnitKind(parse_target(target))
    ).identity


def wrap(path, real, first=""):
    Path(path).write_text(f'#!/bin/sh\n{first}\nexec {real} "$@"\n')
    Path(path).chmod(0o755)


@pytest.fixture
def early(tmp_path, monkeypatch):
    """An empty folder at the start of PATH."""
    (tmp_path / "early").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}/early:{os.environ['PATH']}")
    return tmp_path / "early"


def test_large_tool_is_read_whole_and_once(empty_cache, monkeypatch):
    monkeypatch.setenv("SYCLINK_LOG", "log")
    Path("tool").write_bytes(bytes(4 << 20))
    before = tool_digests(["tool"], Cache())
    assert tool_digests(["tool"], Cache()) == before == [xxh3_128_hexdigest(bytes(4 << 20))]
    assert Path("log").read_text().count("cache: stored") == 1
    Path("new").write_bytes(bytes(2 << 20) + b"\1" + bytes((2 << 20) - 1))
    shutil.copystat("tool", "new")
    os.replace("new", "tool")
    assert tool_digests(["tool"], Cache()) != before


def test_new_ocloc_earlier_on_the_same_path(early):
    o.needs_ocloc()
    before = identity("pvc")
    wrap(early / "ocloc", shutil.which("ocloc"))
    assert identity("pvc") != before
    (early / "ocloc").unlink()
    assert identity("pvc") == before


def test_new_library_for_ocloc_under_another_prefix(early, monkeypatch):
    o.needs_ocloc()
    # A wrapper script may fix the path of ocloc's own libraries, so change one that any loads.
    library = next(path for path in loaded_files("ocloc")[0] if path.endswith("/libc.so.6"))
    before = identity("pvc")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(early))
    assert identity("pvc") == before
    (early / "libc.so.6").write_bytes(Path(library).read_bytes() + b"\0")
    assert identity("pvc") != before


def test_preloaded_library(monkeypatch):
    before = identity("spir64")
    run("gcc", "-shared", "-xc", "/dev/null", "-o", "empty.so")
    monkeypatch.setenv("LD_PRELOAD", os.path.abspath("empty.so"))
    assert identity("spir64") != before


def test_new_tool_in_a_users_folder_builds_the_unit():
    Path("tools").mkdir()
    words = ["-B", "tools", o.main(), o.first(o.JIT)]
    link(*words)
    wrap("tools/llvm-spirv", o.llvm_tool("llvm-spirv"), f"touch {os.getcwd()}/used")
    link(*words)
    assert Path("used").exists()
    assert output_of() == "11"


def test_hooks_folders_do_not_reach_a_unit():
    words = [LINK_HOOK_FLAG, "-B", COMPILE_HOOK_FLAG[2:-1], "-B", "/mine"]
    assert sort_flags(group(words), (), []).common == (("-B/mine",),)


@pytest.mark.parametrize("driver", ["icpx", "g++"])
def test_new_linker_in_a_users_folder(tmp_path, driver):
    Path("tools").mkdir()
    line = DriverLine([shutil.which(driver)], [f"-B{tmp_path}/tools/"])
    usual = real_program(line, "ld", Cache())
    wrap("tools/ld", usual)
    assert real_program(line, "ld", Cache()) == f"{tmp_path}/tools/ld"


def test_new_linker_earlier_on_the_same_path(early):
    line = DriverLine([shutil.which("g++")], [])
    usual = real_program(line, "ld.mold", Cache())
    wrap(early / "ld.mold", usual)
    assert real_program(line, "ld.mold", Cache()) == f"{early}/ld.mold"
