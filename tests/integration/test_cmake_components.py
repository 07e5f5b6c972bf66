"""The CMake package's components, Syclink::Runtime, and what single sources may choose."""

from pathlib import Path

import pytest
from support.commands import kernels_of, output_of, run
from support.compiles import QUICK
from support.objects import CPU, JIT, NVIDIA
from support.projects import build, configure, copy_fixture

FIND = "find_package(Syclink REQUIRED)"
PVC = "intel_gpu_pvc"


def project(body, *kernels):
    """A project of main.cpp, and of a source NAME.cpp for each kernel NAME."""
    Path("source").mkdir()
    Path("source/main.cpp").write_text("int main() {}")
    for name in kernels:
        launch = f"void go_{name}(int *p) {{ entry<{name}>([=] {{ *p = 1; }}); }}"
        Path(f"source/{name}.cpp").write_text(f"{QUICK}class {name}; {launch}")
    text = f"cmake_minimum_required(VERSION 3.25)\nproject(p CXX)\n{body}"
    Path("source/CMakeLists.txt").write_text(text)
    return "source"


def one_flag():
    return f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={output_of('syclink', 'cmake-include')}"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    "flags",
    [
        "target_compile_options(kernels PRIVATE -fsycl)",
        "set_source_files_properties(K.cpp PROPERTIES COMPILE_FLAGS -fsycl)",
        'string(APPEND CMAKE_CXX_FLAGS " -fsycl")',
    ],
)
def test_one_flag_works_where_cmake_found_gcc(flags):
    body = f"""
        add_library(kernels OBJECT K.cpp)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE kernels -fsycl)
        {flags}"""
    configure(project(body, "K"), one_flag(), compiler="g++")
    build()
    assert kernels_of("build/app") == {"K": [JIT]}
    run("syclink", "check", "--strict", "--require-syclink", "build/app")


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["g++", "syclink-icpx"])
def test_one_flag_gives_private_names_with_any_compiler(compiler):
    configure(copy_fixture("unchanged"), one_flag(), compiler=compiler)
    assert "syclink: " not in build()
    assert output_of("build/app") == "42 15"


@pytest.mark.parametrize("has_compiler", [True, False])
def test_sycl_can_be_optional(has_compiler):
    body = """
        find_package(Syclink QUIET COMPONENTS Compiler)
        message(STATUS "found: ${Syclink_FOUND} ${Syclink_Compiler_FOUND}")
        add_executable(app main.cpp)
        if(Syclink_FOUND)
          target_sources(app PRIVATE K.cpp)
          syclink_enable(app)
        endif()"""
    flags = [] if has_compiler else ["-DSYCLINK_COMPILER=no-such-icpx"]
    said = configure(project(body, "K"), *flags, compiler="g++").stdout
    assert ("found: 1 TRUE" if has_compiler else "found: 0 FALSE") in said
    build()
    assert list(kernels_of("build/app")) == ["K"] * has_compiler


@pytest.mark.full
def test_required_compiler_that_is_missing_says_so():
    source = project("find_package(Syclink REQUIRED COMPONENTS Compiler)")
    result = configure(source, "-DSYCLINK_COMPILER=no-such-icpx", compiler="g++", status=1)
    assert "There is no SYCL compiler" in result.stderr


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["g++", "icpx"])
def test_runtime_serves_host_code(compiler):
    body = f"{FIND}\nadd_executable(app main.cpp)\ntarget_link_libraries(app Syclink::Runtime)"
    source = project(body)
    main = "int main() { std::cout << sycl::device{}.is_cpu(); }"
    Path("source/main.cpp").write_text(f"#include <iostream>\n#include <sycl/sycl.hpp>\n{main}")
    configure(source, compiler=compiler)
    assert "-fsycl" not in build("--verbose")
    assert output_of("build/app") == "1"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    ("kind", "compiler"),
    [("STATIC", "g++"), ("SHARED", "icpx"), ("OBJECT", "syclink-icpx"), ("STATIC", "icpx")],
)
def test_source_has_targets_and_options_of_its_own(kind, compiler):
    body = f"""{FIND}
        add_library(kernels {kind} K.cpp Gpu.cpp Pvc.cpp Tuned.cpp)
        syclink_enable(kernels DEVICE_TARGETS {CPU} sm_80 BACKEND_OPTIONS {CPU} -march=avx2 STRICT)
        set_source_files_properties(Gpu.cpp PROPERTIES SYCLINK_DEVICE_TARGETS sm_80)
        set_source_files_properties(Pvc.cpp PROPERTIES SYCLINK_DEVICE_TARGETS "pvc;spir64")
        set_source_files_properties(Tuned.cpp PROPERTIES
          SYCLINK_BACKEND_OPTIONS "sm_80=--maxrregcount=32")
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE kernels)
        syclink_enable(app STRICT)"""
    source = project(body, "K", "Gpu", "Pvc", "Tuned")
    calls = "".join(f"void go_{n}(int *); go_{n}(0);" for n in ("K", "Gpu", "Pvc", "Tuned"))
    Path("source/main.cpp").write_text(f"int main() {{ {calls} }}")
    configure(source, compiler=compiler)
    env = {"SYCLINK_LOG": Path("log").absolute(), "SYCLINK_CACHE_DIR": Path("cache").absolute()}
    assert "syclink: " not in build(env=env)
    built = "build/libkernels.so" if kind == "SHARED" else "build/app"
    both = [NVIDIA, CPU]
    assert kernels_of(built) == {"K": both, "Gpu": [NVIDIA], "Pvc": [PVC, JIT], "Tuned": both}
    runs = [line for line in Path("log").read_text().splitlines() if "/ptxas " in line]
    assert sum("--maxrregcount=32" in line for line in runs if " run: " in line) == 1
    run("syclink", "check", "--strict", built)


@pytest.mark.full
def test_sources_wrong_target_fails_at_configure_time():
    body = f"""{FIND}
        add_library(kernels K.cpp)
        syclink_enable(kernels)
        set_source_files_properties(K.cpp PROPERTIES SYCLINK_DEVICE_TARGETS spir46)"""
    assert "did you mean 'spir64'" in configure(project(body, "K"), status=1).stderr


def test_consumer_that_drops_a_librarys_target_says_so():
    body = f"""{FIND}
        add_library(wide K.cpp)
        syclink_enable(wide DEVICE_TARGETS spir64 sm_80)
        add_library(narrow L.cpp)
        syclink_enable(narrow DEVICE_TARGETS spir64)
        foreach(name IN ITEMS inherits names keeps)
          add_executable(${{name}} main.cpp)
          target_link_libraries(${{name}} PRIVATE wide)
        endforeach()
        target_link_libraries(inherits PRIVATE narrow)
        syclink_enable(inherits)
        syclink_enable(names DEVICE_TARGETS spir64)
        syclink_enable(keeps)"""
    said = configure(project(body, "K", "L")).stdout.splitlines()
    assert [line for line in said if "not for" in line] == [
        f"-- Syclink: {name} is built for spir64, and not for {NVIDIA}, which wide has"
        for name in ("inherits", "names")
    ]
