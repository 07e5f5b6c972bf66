"""What CMake projects already use, beside syclink_enable()."""

import os
import re
import shutil
from pathlib import Path
from unittest import mock

import pytest
from support.adoption import project
from support.commands import output_of, run
from support.compiles import compile_log
from support.projects import build, configure, edit, is_idle

FIND = "find_package(Syclink REQUIRED)\n"


@pytest.mark.full
@pytest.mark.parametrize(
    ("compiler", "cmake", "generator"),
    [
        ("icpx", "cmake", "Ninja"),
        ("icpx", "cmake-3.25", "Unix Makefiles"),
        ("g++", "cmake", "Ninja"),
    ],
)
def test_precompiled_headers(compiler, cmake, generator):
    """The sources rely on the headers, and the library's compiles only as SYCL."""
    source = project(
        f"""{FIND}
        add_library(headers INTERFACE)
        target_precompile_headers(headers INTERFACE sycl_only.hpp)
        add_library(scale SHARED scale.cpp)
        target_link_libraries(scale PRIVATE headers)
        syclink_enable(scale)
        add_executable(app main.cpp kernel.cpp)
        target_precompile_headers(app PRIVATE <cstdio> input.hpp)
        target_compile_options(app PRIVATE -Werror)
        target_link_libraries(app PRIVATE scale)
        syclink_enable(app SOURCES kernel.cpp)"""
    )
    (source / "sycl_only.hpp").write_text(
        "#ifndef SYCL_LANGUAGE_VERSION\n#error\n#endif\n"
        "#ifdef __SYCL_DEVICE_ONLY__\n#define EXTRA 0\n#endif\n"
    )
    (source / "input.hpp").write_text("#define INPUT 14\n")
    edit(source / "scale.cpp", "kFactor * x", "kFactor * x + EXTRA")
    edit(source / "kernel.cpp", "(14,", "(INPUT,")
    edit(source / "main.cpp", "#include <cstdio>", "")
    configure(source, f"-G{generator}", compiler=compiler, cmake=cmake)
    with mock.patch.dict(os.environ, SYCLINK_LOG=str(Path("log").absolute())):
        build(cmake=cmake)
    assert len(re.findall("host pass has .* precompiled", compile_log())) == 2
    assert output_of("build/app") == "42"
    assert is_idle(build(cmake=cmake))
    edit(source / "sycl_only.hpp", "EXTRA 0", "EXTRA 1")
    build(cmake=cmake)
    assert output_of("build/app") == "43"


@pytest.mark.full
def test_coverage_with_gnu_measures_the_plain_sources():
    body = "add_executable(app main.cpp kernel.cpp scale.cpp)\n"
    body += "syclink_enable(app SOURCES kernel.cpp scale.cpp)"
    configure(project(FIND + body), "-DCMAKE_CXX_FLAGS=--coverage", compiler="g++")
    build()
    assert output_of("build/app") == "42"
    (data,) = Path("build").rglob("*.gcda")
    assert "main.cpp'\nLines executed:" in run("gcov", "-n", data).stdout


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["icpx", "g++"])
def test_unity_build_with_interprocedural_optimization(compiler):
    source = project(
        f"""{FIND}
        add_library(kernels STATIC kernel.cpp scale.cpp)
        syclink_enable(kernels)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE kernels)

        add_library(scale SHARED scale.cpp)
        syclink_enable(scale)
        add_executable(mixed main.cpp host_only.cpp named.cpp)
        target_link_libraries(mixed PRIVATE scale)
        syclink_enable(mixed SOURCES named.cpp)

        add_library(prelinked STATIC kernel.cpp scale.cpp)
        syclink_enable(prelinked PRELINK)
        add_executable(user main.cpp)
        target_link_libraries(user PRIVATE prelinked)"""
    )
    shutil.copy(source / "kernel.cpp", source / "named.cpp")
    (source / "host_only.cpp").write_text("#ifdef SYCL_LANGUAGE_VERSION\n#error\n#endif\n")
    flags = ["-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON"]
    configure(source, *flags, "-DCMAKE_BUILD_TYPE=Release", compiler=compiler)
    log = build("--verbose")
    assert "kernels.dir/Unity/" in log
    assert "kernel.cpp.o" not in log
    assert ("-ipo" if compiler == "icpx" else "-flto") in log
    assert [output_of(f"build/{name}") for name in ("app", "mixed", "user")] == ["42"] * 3
