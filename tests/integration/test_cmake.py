import re
import shutil
import sys
from pathlib import Path

import pytest
from support import adoption
from support import objects as o
from support.commands import ROOT, archive, inspect, kernels_of, output_of, run, shared
from support.objects import CPU, JIT, NVIDIA
from support.projects import build, configure, copy_fixture, edit, is_idle, path_without_syclink
from support.tiers import full


def project(body, find="find_package(Syclink REQUIRED)", languages="CXX"):
    """A project of prebuilt objects and sources without sycl.hpp, which build in a moment."""
    Path("source").mkdir(exist_ok=True)
    for name in ("function.cpp", "main.cpp"):
        shutil.copy(o.SOURCES / name, "source")
    head = f"cmake_minimum_required(VERSION 3.25)\nproject(p {languages})\n{find}\n"
    Path("source/CMakeLists.txt").write_text(head + body)
    return "source"


def calling_project(call="", kind="SHARED", **keywords):
    return project(
        f"""
        add_library(scale {kind} function.cpp)
        target_compile_definitions(scale PRIVATE NAME=scale BODY=3*x)
        syclink_enable(scale {call})
        add_executable(app main.cpp {o.caller(targets=o.EVERY)})
        target_link_libraries(app PRIVATE scale)
        syclink_enable(app)
        """,
        **keywords,
    )


@pytest.mark.parametrize(
    ("cmake", "generator", "configuration", "compiler"),
    [
        full("cmake-3.25", "Ninja", "Release", "icpx", marks=[pytest.mark.oldest_compiler]),
        full("cmake-3.25", "Unix Makefiles", "Debug", "g++"),
        ("cmake", "Ninja Multi-Config", "Debug", "g++"),
    ],
)
def test_shared_library_fixture(cmake, generator, configuration, compiler):
    source = copy_fixture("shared_library", "my source")
    flags = [f"-G{generator}", f"-DCMAKE_BUILD_TYPE={configuration}"]
    configure(source, *flags, build="my build", compiler=compiler, cmake=cmake)
    app = Path("my build", configuration if "Multi" in generator else "", "app")

    def make():
        return build("--config", configuration, folder="my build", cmake=cmake)

    assert "warning" not in make()
    assert kernels_of(app) == {"Measure": [NVIDIA, CPU]}
    assert output_of(app) == "42"
    assert is_idle(make())
    edit(source / "units.hpp", "= 1", "= 2")
    assert "main.cpp" not in make()
    assert output_of(app) == "84"
    assert is_idle(make())


@pytest.mark.full
@pytest.mark.parametrize(
    ("cmake", "generator", "compiler"),
    [
        full("cmake-3.25", "Ninja Multi-Config", "icpx", marks=[pytest.mark.oldest_compiler]),
        full("cmake-3.25", "Ninja", "g++"),
        ("cmake", "Unix Makefiles", "g++"),
    ],
)
def test_library_kinds_fixture(cmake, generator, compiler):
    source = copy_fixture("library_kinds")
    flags = [f"-G{generator}", f"-DSYCLINK_DEVICE_TARGETS={CPU}", "-DCMAKE_BUILD_TYPE=Release"]
    configure(source, *flags, compiler=compiler, cmake=cmake)
    assert "-march=avx2" in build("--config", "Release", "--verbose", cmake=cmake)
    built = Path("build", "Release" if "Multi" in generator else "")
    assert output_of(built / "app") == "42"
    assert output_of(built / "app", built / "libplugin.so") == "43"
    edit(source / "twice.cpp", "2 * x", "3 * x")
    build("--config", "Release", cmake=cmake)
    assert output_of(built / "app") == "63"
    assert is_idle(build("--config", "Release", cmake=cmake))
    run(cmake, "--install", "build", "--config", "Release", "--prefix", "installed")
    assert str(o.prefix_of()) not in run("readelf", "-d", "installed/bin/app").stdout


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["icpx", "g++"])
def test_users_ccache_launcher_sees_device_only_headers(compiler):
    source = adoption.project(
        """find_package(Syclink REQUIRED)
        add_library(scale SHARED scale.cpp)
        syclink_enable(scale)
        add_executable(app main.cpp kernel.cpp)
        target_link_libraries(app PRIVATE scale)
        syclink_enable(app)"""
    )
    launchers = ["-DCMAKE_CXX_COMPILER_LAUNCHER=ccache", "-DCMAKE_CXX_LINKER_LAUNCHER=ccache"]
    configure(source, *launchers, compiler=compiler)
    build(env={"CCACHE_LOGFILE": Path("ccache.log").absolute()})
    assert re.search(
        r"Command line: \S*ccache \S*icpx .*scale\.cpp", Path("ccache.log").read_text()
    )
    for old, new, expected in (("= 3", "= 4", "56"), ("= 4", "= 3", "42"), ("= 3", "= 5", "70")):
        edit(source / "factor.hpp", old, new)
        build()
        assert output_of("build/app") == expected


@pytest.mark.full
@pytest.mark.parametrize("wrapped", ["icpx", "g++"])
def test_mpi_wrapper_as_the_compiler(wrapped, monkeypatch):
    monkeypatch.setenv("MPICH_CXX", wrapped)
    source = calling_project(f"DEVICE_TARGETS {CPU}")
    edit(Path(source, "function.cpp"), "#define EXTERNAL", "#include <mpi.h>\n#define EXTERNAL")
    configure(
        source,
        "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--as-needed",
        "-DCMAKE_SHARED_LINKER_FLAGS=-Wl,--as-needed",
        compiler="mpicxx",
    )
    build()
    assert output_of("build/app") == "42"


@pytest.mark.full
def test_gnu_only_flags_and_precompiled_headers():
    source = calling_project()
    with open(f"{source}/CMakeLists.txt", "a") as file:
        file.write("target_precompile_headers(scale PRIVATE <cstdio>)\n")
    flags = "-DCMAKE_CXX_FLAGS=-fconcepts -Wlogical-op -Werror -fno-gnu-unique"
    configure(source, flags, "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON", compiler="g++")
    build()
    assert output_of("build/app") == "42"


@pytest.mark.full
def test_unchanged_project_with_the_launcher():
    source = project(
        f"""
        add_library(scale SHARED function.cpp)
        target_compile_definitions(scale PRIVATE NAME=scale BODY=3*x)
        add_executable(app main.cpp {o.caller(targets=o.EVERY)})
        target_link_libraries(app PRIVATE scale)
        """,
        find="",
    )
    flags = f"-DCMAKE_CXX_FLAGS=-fsycl -fsycl-targets={CPU}"
    configure(source, flags, "-DCMAKE_CXX_LINKER_LAUNCHER=syclink;link;--")
    build()
    assert output_of("build/app") == "42"
    assert is_idle(build())


@pytest.mark.full
def test_inherited_fsycl_gives_one_device_link():
    find = "find_package(IntelSYCL REQUIRED)\nfind_package(Syclink REQUIRED)"
    source = calling_project(f"DEVICE_TARGETS {CPU}", find=find)
    with open(f"{source}/CMakeLists.txt", "a") as file:
        file.write("target_link_libraries(scale PUBLIC IntelSYCL::SYCL_CXX)\n")
    configure(source, f"-DIntelSYCL_DIR={o.prefix_of()}/lib/cmake/IntelSYCL")
    assert " -fsycl " in build("--verbose").strip().splitlines()[-1]
    assert [image["target"] for image in inspect("build/app")["images"]] == [CPU]
    assert output_of("build/app") == "42"


@pytest.mark.full
def test_try_compile():
    library = Path(archive("liba.a", o.first(JIT))).absolute()
    source = project(
        f"""
        include(CheckCXXSourceRuns)
        check_cxx_source_runs("int main() {{}}" PLAIN)
        set(CMAKE_REQUIRED_LIBRARIES Syclink::Flags {library})
        set(text [[extern "C" int first(); int main() {{ return first() != 11; }}]])
        check_cxx_source_runs("${{text}}" KERNEL)
        message(STATUS "results: ${{PLAIN}} ${{KERNEL}}")
        """,
        find="find_package(Syclink 0.1 REQUIRED COMPONENTS Flags)",
    )
    assert "results: 1 1" in configure(source).stdout


@pytest.mark.full
def test_targets_come_from_the_call_the_cache_the_libraries_or_the_default():
    def targets(call, *flags):
        shutil.rmtree("build", ignore_errors=True)
        configure(calling_project(call), *flags)
        build()
        return inspect("build/libscale.so")["targets"], inspect("build/app")["targets"]

    assert targets("") == ([JIT], [JIT])
    assert targets("DEVICE_TARGETS SM_80") == ([NVIDIA], [NVIDIA])
    cached = "-DSYCLINK_DEVICE_TARGETS=x86_64"
    assert targets("DEVICE_TARGETS spir64,--sm_80", cached) == ([NVIDIA, JIT], [CPU])


def test_prebuilt_archive_needs_no_call():
    library = Path(archive("liba.a", o.first(CPU))).absolute()
    body = (
        f"add_executable(app main.cpp)\ntarget_link_libraries(app {library})\ninstall(TARGETS app)"
    )
    configure(project(body), compiler="g++")
    build()
    assert output_of("build/app") == "11"
    run("cmake", "--install", "build", "--prefix", "installed")
    assert str(o.prefix_of()) not in run("readelf", "-d", "installed/bin/app").stdout


@pytest.mark.full
def test_fortran_program_on_a_sycl_library():
    library = Path(archive("liba.a", o.first(CPU))).absolute()
    body = f"add_executable(app main.f90)\ntarget_link_libraries(app {library})"
    source = project(body, languages="CXX Fortran")
    shutil.copy(o.SOURCES / "main.f90", source)
    configure(source, "-DCMAKE_Fortran_COMPILER=gfortran", compiler="g++", cmake="cmake-3.25")
    build(cmake="cmake-3.25")
    assert output_of("build/app") == "11"


def test_keywords_reach_the_link():
    body = f"add_executable(app main.cpp {o.first(o.EVERY)} {o.second(JIT)})\n"
    body += "syclink_enable(app DEVICE_TARGETS spir64 sm_80 STRICT ${MORE})"
    configure(project(body))
    assert "warning[missing-target]" in build(status="failure")
    configure("source", "-DMORE=ALLOW;missing-target")
    assert "missing-target" not in build()

    configure(calling_project("NO_STALE_GUARD SHARED_LINKING runtime"))
    build()
    assert inspect("build/app")["copies"] == []
    assert len(inspect("build/libscale.so")["images"]) == 1
    configure(calling_project("NO_DEVICE_INTERFACE"))
    assert "no-device-interface" in build(status="failure")


@pytest.mark.full
def test_backend_options_may_repeat():
    call = (
        f"BACKEND_OPTIONS {CPU} -march=avx2 BACKEND_OPTIONS spir64 -cl-mad-enable -cl-opt-disable"
    )
    body = f"add_executable(app main.cpp {o.first(o.EVERY)})\n"
    body += f"syclink_enable(app {call} DEVICE_TARGETS {JIT} {CPU})"
    configure(project(body))
    build()
    assert b"-cl-mad-enable -cl-opt-disable" in Path("build/app").read_bytes()
    assert b"-march=avx2" not in Path("build/app").read_bytes()


@pytest.mark.full
def test_build_needs_none_of_the_variables_that_found_cuda_and_rocm():
    configure(calling_project("DEVICE_TARGETS sm_80 gfx90a"))
    build(env={"CUDA_PATH": "", "ROCM_PATH": ""})
    assert inspect("build/app")["targets"] == [o.AMD, NVIDIA]


@pytest.mark.full
def test_disable_leaves_the_link_to_the_compiler(cache):
    configure(calling_project(f"DEVICE_TARGETS {CPU}", "STATIC"), compiler="g++")
    build(env={"SYCLINK_DISABLE": 1})
    assert not list(cache.glob("*/units"))
    assert output_of("build/app") == "42"


@pytest.mark.quick_cases(3)
@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ("app DEVICE_TARGET spir64", "unknown argument 'DEVICE_TARGET;spir64'"),
        ("app DEVICE_TARGETS", "DEVICE_TARGETS needs a value"),
        ("app DEVICE_TARGETS nvidia_gpu_sm80", "did you mean 'nvidia_gpu_sm_80'?"),
        ("app DEVICE_TARGETS gfx9999", "cannot compile for amd_gpu_gfx9999"),
        ("app BACKEND_OPTIONS spir64", "takes a device target, then its options"),
        ("app BACKEND_OPTIONS spri64 -x", "did you mean 'spir64'?"),
        ("app SHARED_LINKING dynamic", "is copy or runtime"),
        ("app ALLOW nothing", "unknown finding 'nothing'"),
        ("app SOURCES other.cpp", "other.cpp is not one of its sources"),
        ("app PRELINK", "PRELINK is for STATIC libraries"),
        ("nothing", "no such target"),
    ],
)
def test_mistakes_fail_at_configure_time(call, complaint):
    source = project(f"add_executable(app main.cpp)\nsyclink_enable({call})")
    message = configure(source, compiler="g++", status=1).stderr
    assert complaint in " ".join(message.split())


@pytest.mark.full
def test_libraries_with_no_target_in_common():
    shared("gpu", o.function(targets=NVIDIA))
    source = calling_project(f"DEVICE_TARGETS {CPU}")
    with open(f"{source}/CMakeLists.txt", "a") as file:
        file.write(f"target_link_libraries(app PRIVATE {Path('libgpu.so').absolute()})\n")
    assert "no device target in common" in " ".join(configure(source, status=1).stderr.split())


def test_add_subdirectory():
    configure(calling_project(find=f"add_subdirectory({ROOT} syclink)"))
    build()
    assert output_of("build/app") == "42"


@pytest.mark.full
def test_fetch_content_installs_the_helper(repository):
    find = f"""include(FetchContent)
        FetchContent_Declare(Syclink GIT_REPOSITORY {repository} GIT_TAG main)
        FetchContent_MakeAvailable(Syclink)"""
    path = path_without_syclink()
    flags = [f"-DPython3_EXECUTABLE={sys.executable}", "-GUnix Makefiles"]
    configure(calling_project(find=find), *flags, cmake="cmake-3.25", env={"PATH": path})
    assert "_deps/syclink-build/helper/bin/syclink" in build(
        "--verbose", cmake="cmake-3.25", env={"PATH": path}
    )
    assert output_of("build/app") == "42"


@pytest.mark.full
def test_cmakes_own_sycl_language_with_the_launcher():
    source = project(
        f"""
        add_library(scale SHARED function.cpp)
        set_source_files_properties(function.cpp main.cpp PROPERTIES LANGUAGE SYCL)
        target_compile_definitions(scale PRIVATE NAME=scale BODY=3*x)
        add_executable(app main.cpp {o.caller(targets=o.EVERY)})
        target_link_libraries(app PRIVATE scale)
        """,
        find="",
        languages="CXX SYCL",
    )
    gate = "c0d1fb10-2ece-420e-9d29-7d7f2b300f25"  # CMake 4.5's
    flags = [
        f"-DCMAKE_EXPERIMENTAL_SYCL={gate}",
        "-DCMAKE_SYCL_COMPILER=icpx",
        f"-DCMAKE_SYCL_FLAGS=-fsycl-targets={CPU}",
    ]
    configure(source, *flags, "-DCMAKE_SYCL_LINKER_LAUNCHER=syclink;link;--")
    build()
    assert output_of("build/app") == "42"
