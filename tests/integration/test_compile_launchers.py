"""`syclink compile` works with ccache and other compiler launchers, and from each build system."""

import shutil
from pathlib import Path

import pytest
import syclink
from support import adoption
from support import objects as o
from support.commands import inspect, link, output_of, run
from support.compiles import QUICK, compile_log, ours
from support.projects import build, configure, meson_setup, ninja

SOURCE = f"""{QUICK}
static void fill(int *p) {{ unnamed([=] {{ *p = 1; }}); }}
void call(int *p) {{ fill(p); }}
"""
WORDS = ["icpx", "-fsycl", "-MD", "-c", "k.cpp", "-o", "k.o"]


def is_renamed(file):
    return all("uid" in kernel["symbol"] for kernel in inspect(file)["kernels"])


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("how", ["launcher", "script", "link"])
def test_ccaches_misses_run_through_us_and_its_hits_stay_hits(how):
    Path("k.cpp").write_text(SOURCE)
    ours(*WORDS)
    expected = Path("k.o").read_bytes()
    Path("bin").mkdir()
    if how == "link":
        Path("bin/icpx").symlink_to(shutil.which("ccache"))
    Path("bin/cached").write_text('#!/bin/sh\nexec ccache "$@"\n')
    Path("bin/cached").chmod(0o755)
    start = {"launcher": ["ccache", "icpx"], "script": ["bin/cached", "icpx"], "link": ["bin/icpx"]}
    for is_hit in (False, True):
        Path("k.o").unlink()
        ours(*start[how], *WORDS[1:])
        assert ("start host pass" not in compile_log()) == is_hit
        assert Path("k.o").read_bytes() == expected


def test_ccache_hashes_our_version_which_its_prefix_command_would_hide():
    Path("k.cpp").write_text(SOURCE)
    ours("ccache", *WORDS, env={"CCACHE_DEBUG": 1})
    hashed = next(Path().glob("k.o*.ccache-input-text")).read_text(errors="replace")
    assert f"syclink-{syclink.__version__}" in hashed


@pytest.mark.full
def test_ccaches_depend_mode_sees_device_headers_only_with_us():
    Path("k.cpp").write_text(adoption.SCALE)
    results = {}
    for command in (run, ours):
        for factor in (3, 5):
            Path("factor.hpp").write_text(f"constexpr int kFactor = {factor};\n")
            run("touch", "-d", "1 minute ago", "factor.hpp", "k.cpp")  # or ccache keeps nothing
            sloppy = "include_file_ctime"
            command("ccache", *WORDS, env={"CCACHE_DEPEND": "1", "CCACHE_SLOPPINESS": sloppy})
        link(o.main(), o.caller(targets=o.JIT), "k.o")
        results[command] = output_of()
    assert results == {run: "42", ours: "70"}


def logging_launcher():
    Path("launcher").write_text(f'#!/bin/sh\necho "$1" >> {Path.cwd()}/launched\nexec "$@"\n')
    Path("launcher").chmod(0o755)
    return Path("launcher").absolute()


@pytest.mark.parametrize("behind_ccache", [False, True])
def test_another_launcher_gets_the_compilers_command(behind_ccache):
    Path("k.cpp").write_text(adoption.SCALE)
    Path("factor.hpp").write_text("constexpr int kFactor = 3;\n")
    if behind_ccache:
        ours("ccache", *WORDS, env={"CCACHE_PREFIX": logging_launcher()})
    else:
        ours(logging_launcher(), *WORDS)
    assert Path(Path("launched").read_text().strip()).name == "icpx"
    assert "factor.hpp" in Path("k.d").read_text()


PLAIN = "add_library(k STATIC k.cpp)\ntarget_compile_options(k PRIVATE -fsycl)"
ENABLED = "find_package(Syclink)\nadd_library(k STATIC k.cpp)\nsyclink_enable(k)"
CACHED = 'set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "CCACHE_NODIRECT=1 ccache")\n'


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    ("body", "languages", "compiler", "flags"),
    [
        (PLAIN, "CXX", "icpx", []),
        (PLAIN, "CXX", "icpx", ["-GUnix Makefiles", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"]),
        (CACHED + PLAIN, "CXX", "icpx", []),
        (ENABLED, "CXX", "icpx", []),
        (CACHED + ENABLED, "CXX", "g++", []),
        ("add_library(k STATIC k.sycl plain.cpp)", "CXX DPCPP", "g++", []),
    ],
    ids=["flag", "makefiles", "rule", "enable", "enable-g++", "own-language"],
)
def test_cmake_sends_every_sycl_compile(body, languages, compiler, flags):
    source = adoption.project(body, languages)
    for suffix in ("cpp", "sycl"):
        (source / f"k.{suffix}").write_text(SOURCE)
    configure(source, adoption.flag(), *flags, compiler=compiler)
    build()
    assert is_renamed("build/libk.a")
    assert Path("ccache").exists() == ("ccache" in body + "".join(flags))


@pytest.mark.full
def test_meson_and_make_take_it_as_their_compiler():
    source = adoption.project("")
    (source / "k.cpp").write_text(SOURCE)
    (source / "meson.build").write_text(
        "project('p', 'cpp')\nsycl = dependency('syclink', fallback: 'syclink')\n"
        "shared_library('k', 'k.cpp', dependencies: sycl)\n"
    )
    meson_setup(source, compiler="syclink compile -- icpx")
    ninja()
    assert is_renamed("build/libk.so")
    assert "kernel  fill(int*)" in run("syclink", "plan", "-B", "build", "k").stdout

    (source / "Makefile").write_text(
        "CXX = syclink compile -- icpx\nCXXFLAGS = -fPIC $(shell syclink flags --compile)\n"
        "libk.so: k.o\n\tsyclink link -- $(CXX) $(CXXFLAGS) -shared $^ -o $@\n"
    )
    run("make", cwd=source)
    assert is_renamed(source / "libk.so")
    assert inspect(source / "libk.so")["linked_by"] == "syclink"
