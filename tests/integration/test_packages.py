"""Libraries that were installed, stripped and moved, with sources, build tree and cache gone."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support import objects as o
from support.commands import inspect, kernels_of, output_of, run
from support.objects import CPU
from support.projects import FIXTURES, build, configure, copy_fixture, meson_setup, ninja

CONSUMER = FIXTURES / "package/consumer"


def install(system, kind, compiler="icpx"):
    source = copy_fixture("package/library", "library-source")
    first_home = Path("first-home").absolute()
    if system == "cmake":
        flags = [f"-DBUILD_SHARED_LIBS={kind == 'shared'}", f"-DPRELINK={kind == 'prelinked'}"]
        flags.append("-DCMAKE_BUILD_TYPE=Release")
        configure(source, *flags, build="library-build", compiler=compiler)
        build(folder="library-build")
        run("cmake", "--install", "library-build", "--strip", "--prefix", first_home)
    else:
        flag = "-Dprelink=true" if kind == "prelinked" else f"-Ddefault_library={kind}"
        meson_setup(
            source, flag, "--buildtype=release", f"--prefix={first_home}", build="library-build"
        )
        run("meson", "install", "-C", "library-build", "--strip")
    for gone in (source, "library-build", os.environ["SYCLINK_CACHE_DIR"]):
        shutil.rmtree(gone)
    home = first_home.rename("moved").absolute()
    # Meson 1.1 removes a run path's entry, but leaves its text in the string table.
    leaves_text = (system, kind) == ("meson", "shared") and output_of("meson", "-v") == "1.1.0"
    if leaves_text:
        assert "library-build" not in output_of("readelf", "-d", home / "lib/libgeometry.so")
    paths = ["first-home", sys.prefix, str(o.prefix_of()), *["library-build"] * (not leaves_text)]
    for file in filter(Path.is_file, home.rglob("*")):
        for path in paths:
            assert path.encode() not in file.read_bytes(), f"{file} names {path}"
    return home


def without_sycl_tools():
    """An environment with the runtime's libraries, but neither Syclink nor icpx."""
    path = [
        f
        for f in os.get_exec_path()
        if not any(shutil.which(n, path=f) for n in ("icpx", "syclink"))
    ]
    runtime = o.prefix_of() / "lib"
    return {"PATH": ":".join(path), "LD_LIBRARY_PATH": runtime, "LIBRARY_PATH": runtime}


def consume_with_cmake(home, compiler="icpx"):
    configure(CONSUMER, f"-DCMAKE_PREFIX_PATH={home}", compiler=compiler)
    build()
    assert kernels_of("build/app")["Measure"] == [CPU]
    assert output_of("build/app") == "42 25"


def consume_with_meson(home):
    source = copy_fixture("package/consumer")
    meson_setup(source, f"--pkg-config-path={home}/lib/pkgconfig", build="meson-build")
    ninja("meson-build")
    assert output_of("meson-build/app") == "42 25"


def consume_on_the_host(home, status=0):
    environment = without_sycl_tools()
    keywords = {"cmake": shutil.which("cmake"), "env": environment}
    flags = [f"-DCMAKE_PREFIX_PATH={home}", "-GUnix Makefiles"]
    configure(FIXTURES / "package/host_consumer", *flags, build="host", compiler="g++", **keywords)
    log = build(folder="host", status=status, **keywords)
    return log if status else output_of("host/app", env=environment)


@pytest.mark.full
def test_shared_library_from_cmake(cache):
    home = install("cmake", "shared")
    consume_with_cmake(home)
    consume_with_meson(home)
    assert consume_on_the_host(home) == "25"


@pytest.mark.full
def test_static_library_from_cmake(cache, oldest_build_systems):
    home = install("cmake", "static", "g++")
    consume_with_cmake(home, "g++")
    consume_with_meson(home)
    assert "--syclink-required" in consume_on_the_host(home, status="failure")


@pytest.mark.full
def test_prelinked_library_from_cmake(cache, oldest_build_systems):
    home = install("cmake", "prelinked")
    assert consume_on_the_host(home) == "25"
    consume_with_cmake(home)
    assert sorted(image["kernels"] for image in inspect("build/app")["images"]) == [
        ["_ZTS6Square"],
        ["_ZTS7Measure"],
    ]


@pytest.mark.full
@pytest.mark.parametrize("kind", ["shared", "static"])
def test_library_from_meson(cache, either_meson, kind):
    consume_with_cmake(install("meson", kind))


@pytest.mark.full
def test_prelinked_library_from_meson(cache):
    home = install("meson", "prelinked")
    environment = without_sycl_tools() | {"PKG_CONFIG_PATH": home / "lib/pkgconfig"}
    flags = run("pkg-config", "--cflags", "--libs", "geometry", env=environment).stdout.split()
    run("g++", FIXTURES / "package/host_consumer/main.cpp", *flags, "-o", "app", env=environment)
    assert output_of(env=environment) == "25"


@pytest.mark.full
def test_syclink_installed_from_a_git_url(repository):
    run("uv", "venv", "--python", sys.executable, "fresh")
    run("uv", "pip", "install", "--python", "fresh", f"git+{repository}")
    Path("source").mkdir()
    Path("source/CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.25)
        project(p CXX)
        find_package(Syclink REQUIRED)
        add_executable(app {o.SOURCES / "main.cpp"} {o.first()})
        syclink_enable(app)"""
    )
    configure("source", env={"PATH": f"{Path('fresh/bin').absolute()}:{os.environ['PATH']}"})
    assert "/fresh/bin/syclink link" in build("--verbose")
    assert output_of("build/app") == "11"
