"""--compatible-with through CMake's COMPATIBLE_WITH and a Meson profile."""

import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.adoption import project, warnings_of
from support.commands import link, output_of, run, shared
from support.projects import build, configure, is_idle, meson_setup, ninja

NEW_LIBRARY = {"LD_LIBRARY_PATH": "build"}


def release(body, program):
    """Links a program against a build of the library, which it leaves in the project's folder."""
    shared("scale", o.function(body=body, targets=o.JIT))
    link(o.main(), o.caller(targets=o.JIT), "-L.", "-lscale", output=program)
    shutil.move("libscale.so", "source/old, 1.so")


def check_patch_release(make):
    assert "warning" not in make()
    assert output_of("./first", env=NEW_LIBRARY) == "42"
    assert is_idle(make())
    release("4*x", "second")
    assert "__syclink_guard_" in run("./second", env=NEW_LIBRARY, status="failure").stderr
    make()
    assert output_of("./second", env=NEW_LIBRARY) == "56"


@pytest.mark.full
def test_cmake():
    source = project(
        f"""find_package(Syclink REQUIRED)
        add_library(scale SHARED "{o.function(body="5*x", targets=o.JIT)}")
        set_target_properties(scale PROPERTIES LINKER_LANGUAGE CXX)
        syclink_enable(scale COMPATIBLE_WITH "old, 1.so")"""
    )
    release("3*x", "first")
    configure(source, compiler="g++")
    check_patch_release(build)


@pytest.mark.full
def test_meson():
    Path("source").mkdir()
    shutil.copy(o.function(body="5*x", targets=o.JIT), "source/scale.o")
    Path("source/meson.build").write_text(
        """project('p', 'cpp')
        dependency('syclink', fallback: 'syclink',
          default_options: {'profiles': ['patch=--compatible-with "old, 1.so"']})
        shared_library('scale', objects: 'scale.o', dependencies: dependency('syclink-patch'))"""
    )
    assert "which is not a file" in meson_setup("source", compiler="g++", status=1).stdout
    release("3*x", "first")
    meson_setup("source", compiler="g++")
    check_patch_release(ninja)


@pytest.mark.full
@pytest.mark.parametrize(
    ("target", "complaint"),
    [("add_executable(t", "is for SHARED libraries"), ("add_library(t SHARED", "is not a file")],
)
def test_mistakes_fail_at_configure_time(target, complaint):
    body = f"find_package(Syclink)\n{target} plain.cpp)\nsyclink_enable(t COMPATIBLE_WITH no.so)"
    assert complaint in warnings_of(configure(project(body), compiler="g++", status=1))
