"""`syclink plan -B`. test_cmake_include.py has it for a language of the project's own."""

import json
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.adoption import project
from support.commands import run
from support.projects import build, configure, meson_setup, ninja
from support.tiers import full


def plan(target, *options):
    words = ["-B", "my build", target, "--format", "json", *options]
    return json.loads(run("syclink", "plan", *words).stdout)


def complaint(*words, status=2):
    return run("syclink", "plan", *words, status=status).stderr


def snapshot():
    files = (file for file in Path("my build").rglob("*") if file.is_file())
    return {file: (file.stat().st_mtime_ns, file.stat().st_size) for file in files}


def check_plans(library, *options):
    before = snapshot()
    app = plan("app", *options)
    assert [(unit["target"], unit["cached"]) for unit in app["units"]] == [(o.JIT, True)]
    assert [call["name"] for call in app["calls"]] == ["scale(int)"]
    assert [export["name"] for export in plan(library, *options)["exports"]] == ["scale(int)"]
    assert snapshot() == before
    assert "did you mean 'app'?" in complaint("-B", "my build", "ap")
    assert "Name a program or a shared library" in complaint("-Bmy build", "parts")
    return app


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    ("cmake", "generator"),
    [("cmake", "Ninja"), ("cmake", "Unix Makefiles"), full("cmake-3.25", "Ninja Multi-Config")],
)
def test_cmake(cmake, generator):
    source = project("find_package(Syclink REQUIRED)\nadd_subdirectory(sub)")
    (source / "sub").mkdir()
    (source / "sub/CMakeLists.txt").write_text(
        f"""add_library(scale SHARED {o.function(targets=o.EVERY)})
        add_library(parts STATIC {o.caller(targets=o.EVERY)})
        add_executable(app {o.main()})
        set_target_properties(scale parts app PROPERTIES LINKER_LANGUAGE CXX VERSION 1.2)
        set_target_properties(app PROPERTIES OUTPUT_NAME "my app")
        target_link_libraries(app PRIVATE parts scale)
        add_custom_command(TARGET app POST_BUILD COMMAND false -o x.o || true)
        syclink_enable(scale)
        syclink_enable(app)"""
    )
    flags = [f"-G{generator}", "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_NINJA_FORCE_RESPONSE_FILE=1"]
    configure(source, *flags, build="my build", compiler="g++", cmake=cmake)
    assert "is not built" in complaint("-B", "my build", "app", status=1)
    build("--config", "Release", folder="my build", cmake=cmake)
    app = check_plans("scale", "--config", "Release")
    assert ("Release" in app["output"]) == ("Multi" in generator)
    assert "'Fast'" in complaint("-B", "my build", "--config=Fast", "app")


@pytest.mark.full
def test_meson():
    Path("source/sub").mkdir(parents=True)
    for name, file in {
        "main.o": o.main(),
        "call.o": o.caller(targets=o.EVERY),
        "scale.o": o.function(targets=o.EVERY),
    }.items():
        shutil.copy(file, Path("source/sub", name))
    Path("source/meson.build").write_text(
        "project('p', 'cpp')\nsycl = dependency('syclink', fallback: 'syclink')\nsubdir('sub')"
    )
    Path("source/sub/meson.build").write_text(
        """scale = shared_library('scale', objects: 'scale.o', dependencies: sycl, version: '1.2.0')
        parts = static_library('parts', objects: 'call.o')
        executable('app', objects: 'main.o', link_with: [parts, scale], dependencies: sycl)
        executable('scale', objects: 'main.o', build_by_default: false)"""
    )
    meson_setup("source", build="my build", compiler="g++")
    ninja("my build")
    check_plans("sub/scale:shared_library")
    assert "sub/scale:executable" in complaint("-B", "my build", "scale")


def test_wrong_usage():
    assert "not the top of a build tree" in complaint("-B", ".", "app")
    assert "one target" in complaint("-B", ".")
    assert "one target" in complaint("-B", ".", "app", "other")
    assert "goes with -B" in complaint("--config", "Debug", "--", "cc", "a.o")
    Path("meson-info").mkdir()
    for name in ("intro-targets.json", "meson-info.json"):
        Path("meson-info", name).write_text("[1")
    assert "damaged" in complaint("-B", ".", "app", status=1)
