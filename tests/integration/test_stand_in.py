"""`syclink-icpx` gives an unchanged project all of Syclink, and is otherwise icpx."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from support import objects as o
from support.commands import inspect, kernels_of, output_of, run
from support.compiles import QUICK
from support.projects import copy_fixture, is_idle, ninja
from support.tiers import full

CXX = {"CXX": "syclink-icpx"}
KERNEL = f"{QUICK}class K; void go(int *p) {{ entry<K>([=] {{ *p = 1; }}); }}"
COMPILE = ["-fsycl", "-fPIC", "-c", "k.cpp"]


def by_cmake():
    run("cmake", "-S", ".", "-B", "build", "-GNinja", env=CXX)
    assert "syclink: " not in ninja()
    assert is_idle(ninja())
    return "build/app", "build/libscale.so"


def by_cmake_with_intels_package():
    with open("CMakeLists.txt", "a") as file:
        file.write("find_package(IntelSYCL REQUIRED)\n")
        file.write("target_link_libraries(scale PRIVATE IntelSYCL::SYCL_CXX)\n")
    configure = (
        "cmake",
        "-S",
        ".",
        "-GNinja",
        f"-DIntelSYCL_DIR={o.prefix_of()}/lib/cmake/IntelSYCL",
    )
    refusal = run(*configure, "-B", "refused", env=CXX, status=1).stderr
    assert "Could NOT find IntelSYCL (missing: SYCL_LIBRARY)" in refusal
    run(*configure, "-B", "build", env={"CXX": output_of("syclink", "wrapper-dir") + "/icpx"})
    assert "syclink: " not in ninja()
    return "build/app", "build/libscale.so"


def by_meson():
    run("meson", "setup", "build", env=CXX)
    assert "syclink: " not in ninja()
    assert is_idle(ninja())
    return "build/app", "build/libscale.so"


def by_make():
    run("make", "CXX=syclink-icpx")
    return "./app", "libscale.so"


def by_make_with_the_older_form():
    run("make", "CXX=syclink compile -- icpx")
    return "./app", "libscale.so"


def by_make_behind_mpi():
    libraries = Path(shutil.which("mpicxx")).resolve().parents[1] / "lib"
    run("make", f"CXX=mpicxx -Wl,-rpath,{libraries}", env={"MPICH_CXX": "syclink-icpx"})
    return "./app", "libscale.so"


def by_autotools():
    run("autoreconf", "--install")
    run("./configure", "CXX=syclink-icpx", f"--prefix={os.getcwd()}/installed")
    run("make", "install")
    return "installed/bin/app", "installed/lib/libscale.so"


def by_setuptools():
    run(sys.executable, "-m", "pip", "install", "-t", "site", ".", env=CXX)
    return "site/libapp.so", "site/libscale.so"


OTHERS = by_cmake, by_meson, by_make_with_the_older_form, by_make_behind_mpi, by_autotools
OTHERS += by_cmake_with_intels_package, by_setuptools


@pytest.mark.parametrize("build", [by_make, *map(full, OTHERS)])
def test_unchanged_project_needs_one_setting(build, monkeypatch):
    monkeypatch.chdir(copy_fixture("unchanged", "project"))
    files = build()
    run("syclink", "check", "--strict", "--require-syclink", *files)
    call = f"import ctypes; app = ctypes.CDLL('{files[0]}'); print(app.one(14), app.two(14))"
    command = [sys.executable, "-c", call] if files[0].endswith(".so") else files[:1]
    assert output_of(*command) == "42 15"


@pytest.mark.parametrize(
    "words",
    [
        ["--version"],
        ["-dumpmachine"],
        ["-print-prog-name=ld"],
        ["-Wl,--version"],
        ["-E", "-dM", "-x", "c++", os.devnull],
        ["-E", "main.cpp"],
        ["-E", "-fsycl", "-fsycl-device-only", "-P", "main.cpp"],
        ["-c", "main.cpp", "-o", "out"],
        ["main.cpp", "-o", "out"],
        ["-c", "missing.cpp"],
        ["-c", "main.cpp", "-fno-such-flag"],
        [],
    ],
    ids=" ".join,
)
def test_command_without_device_code_is_the_compilers(words):
    Path("main.cpp").write_text("int main() {}\n")

    def outcome(compiler):
        Path("out").unlink(missing_ok=True)
        result = run(compiler, *words, status=None)
        written = Path("out").exists() and run("nm", "out").stdout
        return result.returncode, result.stdout, result.stderr, written

    assert outcome("syclink-icpx") == outcome("icpx")


def wrapper_path():
    return f"{output_of('syclink', 'wrapper-dir')}:{os.environ['PATH']}"


@pytest.mark.parametrize("by_wrapper", [False, True])
def test_plain_compile_starts_no_python(by_wrapper):
    Path("main.cpp").write_text("int main() {}\n")
    command, path = ("icpx", wrapper_path()) if by_wrapper else ("syclink-icpx", os.environ["PATH"])
    env = {"PYTHONPROFILEIMPORTTIME": 1, "PATH": path}
    assert run(command, "-c", "main.cpp", env=env).stderr == ""
    assert "import time" in run(command, "-fsycl", "-c", "main.cpp", env=env).stderr


def script(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{text}\n")
    Path(path).chmod(0o755)


@pytest.mark.parametrize("decoy", ["variable", "link", "script", "wrappers", "ccache"])
def test_it_never_takes_itself_for_the_compiler(decoy):
    Path("k.cpp").write_text(KERNEL)
    Path("plain.cpp").write_text("int f() { return 1; }\n")
    Path("first").mkdir()
    env = {"PATH": f"{os.getcwd()}/first:{os.environ['PATH']}", "CCACHE_DIR": Path("c").absolute()}
    if decoy == "variable":
        env["SYCLINK_COMPILER"] = "syclink-icpx"
    elif decoy == "script":
        script("first/icpx", 'exec syclink-icpx "$@"')
    elif decoy == "wrappers":
        env["PATH"] = f"{output_of('syclink', 'wrapper-dir')}:{wrapper_path()}"
    else:
        Path("first/icpx").symlink_to(shutil.which("syclink-icpx" if decoy == "link" else decoy))
        env["PATH"] = f"{os.getcwd()}/first:{wrapper_path()}"
    run("syclink-icpx", "-fPIC", "-c", "plain.cpp", env=env)
    run("syclink-icpx", *COMPILE, env=env)
    run("syclink-icpx", "-fsycl", "-shared", "k.o", "plain.o", "-o", "k.so", env=env)
    run("syclink", "check", "--strict", "--require-syclink", "k.so")
    assert list(kernels_of("k.so")) == ["K"]


def test_compiler_that_keeps_calling_back_is_an_error():
    script("bin/again", 'SYCLINK_COMPILER=bin/again exec syclink-icpx "$@"')
    result = run("bin/again", "-c", "a.cpp", status=1)
    assert "runs syclink-icpx again" in result.stderr


def test_missing_compiler_is_named():
    path = f"{Path(shutil.which('syclink')).parent}:/usr/bin:/bin"
    result = run("syclink-icpx", "-c", "a.cpp", env={"PATH": path}, status=1)
    assert "no SYCL compiler" in result.stderr
    assert Path(output_of("syclink", "wrapper-dir", env={"PATH": path}), "icpx").exists()


@pytest.mark.parametrize("compiler", [["syclink-icpx"], ["syclink", "compile", "--", "icpx"]])
def test_link_is_checked(compiler):
    result = run(*compiler, "-fsycl", o.main(), o.caller(), "-o", "app", status=1)
    assert "error[undefined-device-symbol]" in result.stderr


def test_syclink_link_takes_it_as_the_driver():
    run("syclink", "link", "--", "syclink-icpx", o.main(), o.caller(), o.function(), "-o", "app")
    assert (output_of(), inspect("app")["linked_by"]) == ("42", "syclink")


def test_wrappers_folder_needs_no_cache(tmp_path):
    Path("file").touch()
    env = {"SYCLINK_CACHE_DIR": tmp_path / "file/cache", "TMPDIR": tmp_path}
    folder = output_of("syclink", "wrapper-dir", env=env)
    assert output_of(f"{folder}/icpx", "--version") == output_of("icpx", "--version")


def test_wrappers_folder_looks_like_the_compilers_installation():
    """This is how PyTorch finds the runtime."""
    home = Path(shutil.which("icpx", path=wrapper_path())).resolve().parents[1]
    assert (home / "include/sycl/sycl.hpp").is_file()
    Path("m.cpp").write_text("int f() { return 0; }\n")
    run("g++", "-shared", "-fPIC", "m.cpp", f"-L{home}/lib", "-lsycl", "-o", "m.so")
    assert output_of(home / "bin/icx", "--version") == output_of("icx", "--version")
    assert not (home / "bin/ld").exists()
    run("syclink", "cache", "clear")
    assert (home / "bin/icpx").is_file()
