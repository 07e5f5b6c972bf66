"""Unchanged projects, with `syclink cmake-include` or with find_package alone."""

import os
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.adoption import flag, names_compiler_folder, project, warnings_of
from support.commands import archive, inspect, output_of, run
from support.projects import build, configure, copy_fixture, edit, is_idle
from support.tiers import full

# Plain icpx cannot link this: the program's kernel calls into a shared library.
OWN_LANGUAGE = """
add_library(scale SHARED scale.sycl)
add_executable(app main.cpp kernel.sycl)
target_link_libraries(app PRIVATE scale)
set_target_properties(app PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS app scale LIBRARY DESTINATION lib)
"""


def with_driver(source, text):
    """Changes what starts the language's link rules."""
    rules = source / "cmake/CMakeDPCPPInformation.cmake"
    for name in ("LINK_EXECUTABLE", "CREATE_SHARED_LIBRARY"):
        edit(rules, f'{name} "${{driver}}', f'{name} "{text}')


@pytest.mark.parametrize(
    ("cmake", "generator", "way", "driver"),
    [
        full("cmake", "Ninja", "find_package", "${driver}"),
        ("cmake", "Unix Makefiles", "flag", "<CMAKE_DPCPP_COMPILER> -fsycl"),
        full("cmake-3.25", "Ninja", "flag", "<CMAKE_DPCPP_COMPILER> -fsycl"),
        full("cmake-3.25", "Unix Makefiles", "flag", "${driver}"),
    ],
)
def test_language_of_the_projects_own(cmake, generator, way, driver):
    find = "find_package(Syclink REQUIRED)" if way == "find_package" else ""
    source = project(find + OWN_LANGUAGE, "CXX DPCPP", "my source")
    with_driver(source, driver)
    flags = [f"-G{generator}", *([] if find else [flag()])]
    assert configure(source, *flags, compiler="g++", cmake=cmake).stderr == ""
    build(cmake=cmake)
    assert output_of("build/app") == "42"
    edit(source / "factor.hpp", "3", "4")
    assert "kernel.sycl.o" not in build(cmake=cmake)
    assert output_of("build/app") == "56"
    assert is_idle(build(cmake=cmake))
    assert "copies scale(int)" in run("syclink", "plan", "-B", "build", "app").stdout

    assert names_compiler_folder("build/app")
    run(cmake, "--install", "build", "--prefix", "installed")
    assert not any(map(names_compiler_folder, ("installed/bin/app", "installed/lib/libscale.so")))
    assert output_of("installed/bin/app", env={"LD_LIBRARY_PATH": o.prefix_of() / "lib"}) == "56"


@pytest.mark.full
def test_fixture_of_the_manual():
    source = copy_fixture("own_language")
    configure(source, flag(), compiler="g++")
    build()
    assert output_of("build/app") == "42"
    assert inspect("build/libgeometry.so")["device_interface"]
    run("syclink", "check", "--require-syclink", "build/app", "build/libgeometry.so")


def test_cpp_project_with_a_package_in_a_subdirectory():
    """Only the subdirectory sees the target that brings -fsycl."""
    source = project("add_subdirectory(sub)\nadd_executable(plain plain.cpp)")
    (source / "sub").mkdir()
    (source / "cmake/FindKernels.cmake").write_text(
        """add_library(Kernels::SYCL INTERFACE IMPORTED)
        set_target_properties(Kernels::SYCL PROPERTIES
          INTERFACE_COMPILE_OPTIONS -fsycl INTERFACE_LINK_OPTIONS -fsycl)
        add_library(Kernels::Other INTERFACE IMPORTED)"""
    )
    (source / "sub/CMakeLists.txt").write_text(
        """find_package(Kernels)
        add_library(scale SHARED ../scale.cpp)
        add_library(kernel SHARED ../kernel.cpp)
        target_link_libraries(scale PRIVATE Kernels::SYCL)
        target_link_libraries(kernel PRIVATE scale Kernels::SYCL)
        add_executable(app ../main.cpp)
        target_link_libraries(app PRIVATE kernel)
        add_executable(other ../plain.cpp)
        target_link_libraries(other PRIVATE Kernels::Other m -Wl,-rpath,${CMAKE_SOURCE_DIR})
        install(TARGETS app kernel LIBRARY DESTINATION lib)"""
    )
    configure(source, flag(), "-DCMAKE_CXX_LINKER_LAUNCHER=syclink;link;--")
    build()
    assert output_of("build/sub/app") == "42"
    assert not any(map(names_compiler_folder, ("build/plain", "build/sub/other")))
    edit(source / "factor.hpp", "3", "4")
    build()
    assert output_of("build/sub/app") == "56"
    run("cmake", "--install", "build", "--prefix", "installed")
    assert not any(map(names_compiler_folder, ("installed/bin/app", "installed/lib/libkernel.so")))


@pytest.mark.full
def test_fortran_link_of_an_archive_that_cmake_cannot_see():
    cmake = "cmake-3.25"  # it has no CMAKE_Fortran_LINKER_LAUNCHER
    archive("libs/libhidden.a", o.first(o.JIT))
    body = f"""add_executable(app main.f90)
        target_link_libraries(app -L{Path("libs").absolute()} hidden)
        install(TARGETS app)"""
    flags = [flag(), "-GUnix Makefiles", "-DCMAKE_Fortran_COMPILER=gfortran"]
    configure(project(body, "Fortran"), *flags, cmake=cmake)
    build(cmake=cmake)
    assert output_of("build/app") == "11"
    assert names_compiler_folder("build/app")
    run(cmake, "--install", "build", "--prefix", "installed")
    assert not names_compiler_folder("installed/bin/app")


@pytest.mark.full
def test_users_launchers_stay_and_the_compiler_need_not_be_on_path():
    Path("note").write_text(f'#!/bin/sh\necho "$1" >> {os.getcwd()}/notes; shift; exec "$@"\n')
    Path("note").chmod(0o755)
    body = f"""set_property(GLOBAL PROPERTY RULE_LAUNCH_LINK "{os.getcwd()}/note rule")
        add_library(kernels STATIC scale.sycl kernel.sycl)
        add_executable(app main.cpp)
        set_target_properties(app PROPERTIES
          LINKER_LANGUAGE CXX CXX_LINKER_LAUNCHER "{os.getcwd()}/note;launcher")
        target_link_libraries(app PRIVATE kernels)"""
    icpx = Path(shutil.which("icpx"))
    path = {"PATH": ":".join(f for f in os.get_exec_path() if f != str(icpx.parent))}
    flags = [flag(), f"-DCMAKE_DPCPP_COMPILER={icpx}", "-DCMAKE_POSITION_INDEPENDENT_CODE=ON"]
    configure(project(body, "CXX DPCPP"), *flags, compiler="g++", env=path)
    build(env=path)
    assert Path("notes").read_text().split() == ["rule", "rule", "launcher"]
    assert output_of("build/app") == "42"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    ("driver", "reason"),
    [
        ("sh link.sh", "runs sh, and not as a compiler driver that links"),
        ("<CMAKE_LINKER>", "without a compiler driver"),
        ("cd . && icpx -fsycl", "is not one plain command"),
    ],
)
def test_link_rule_that_cannot_be_reached_is_named(driver, reason):
    body = """add_library(kernels STATIC kernel.sycl)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE kernels)
        add_executable(direct scale.sycl)
        add_executable(plain plain.cpp)"""
    source = project(body, "CXX DPCPP")
    with_driver(source, driver)
    message = warnings_of(configure(source, flag(), compiler="g++"))
    assert reason in message
    for target in ("app", "direct"):
        assert f"the link of {target}: CMAKE_DPCPP_LINK_EXECUTABLE" in message
    assert "link of plain" not in message
    assert "syclink link" not in run("ninja", "-Cbuild", "-tcommands", "-s", "app").stdout


@pytest.mark.full
@pytest.mark.parametrize("rule", ["CREATE_STATIC_LIBRARY", "ARCHIVE_CREATE"])
def test_device_link_in_an_archives_rule_is_taken_over(rule):
    step = "icpx -fsycl -fsycl-link -fPIC <OBJECTS> -o d.o;<CMAKE_AR> qcs <TARGET> <OBJECTS> d.o"
    body = f"""unset(CMAKE_DPCPP_CREATE_STATIC_LIBRARY)
        set(CMAKE_DPCPP_{rule} "{step}")
        set(CMAKE_DPCPP_ARCHIVE_APPEND "<CMAKE_AR> q <TARGET> <OBJECTS>")
        set(CMAKE_DPCPP_ARCHIVE_FINISH "<CMAKE_RANLIB> <TARGET>")
        add_library(kernels STATIC scale.sycl kernel.sycl)
        add_library(plain STATIC plain.cpp)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,kernels>)
        set_target_properties(app PROPERTIES LINKER_LANGUAGE CXX)"""
    message = warnings_of(configure(project(body, "CXX DPCPP"), flag(), compiler="g++"))
    assert "cannot reach" not in message
    assert "unchecked" not in build(env={"SYCLINK_OPTIONS": "--strict"})
    assert output_of("build/app") == "42"
    run("syclink", "check", "--require-syclink", "build/app", "build/libkernels.a")


@pytest.mark.full
def test_device_link_in_a_link_rule_is_taken_over():
    source = project("add_executable(app main.cpp kernel.sycl scale.sycl)", "CXX DPCPP")
    with_driver(source, "icpx -fsycl -fsycl-link <OBJECTS> -o d.o;g++ d.o")
    assert "cannot reach" not in warnings_of(configure(source, flag(), compiler="g++"))
    build()
    assert output_of("build/app") == "42"
    assert inspect("build/d.o")["linked_by"] == inspect("build/app")["linked_by"] == "syclink"
    assert sum(len(image["kernels"]) for image in inspect("build/app")["images"]) == 1


@pytest.mark.full
def test_device_link_for_an_fpga_is_named():
    body = """add_executable(images kernel.cpp)
        target_link_options(images PRIVATE -fsycl -fsycl-link=image)
        add_executable(huge kernel.cpp)
        target_link_options(huge PRIVATE -fsycl -fsycl-link-huge-device-code)"""
    message = warnings_of(configure(project(body), flag(), compiler="g++"))
    assert "the link of images: its option -fsycl-link" in message
    assert "huge" not in message


def test_custom_commands_and_external_projects_are_named():
    body = """
        add_custom_command(OUTPUT a.o COMMAND icpx -fsycl -c a.cpp -o a.o)
        include(tool.cmake)
        add_custom_target(ours COMMAND syclink link -- icpx -fsycl a.o -o ours)
        # add_custom_target(old COMMAND icpx -fsycl a.o -o old)
        include(ExternalProject)
        ExternalProject_Add(outside SOURCE_DIR ${CMAKE_SOURCE_DIR})"""
    source = project(body, "NONE")
    (source / "tool.cmake").write_text(
        "add_custom_command(OUTPUT tool COMMAND icpx -fsycl a.o -o tool DEPENDS a.o)"
    )
    result = configure(source, flag())
    assert warnings_of(result).count("the custom command for") == 1
    assert "the custom command for tool:" in warnings_of(result)
    assert "the external project outside" in result.stdout


@pytest.mark.full
def test_folder_that_is_added_twice_to_an_old_project():
    source = project("foreach(name a b)\nadd_subdirectory(sub ${name})\nendforeach()")
    edit(source / "CMakeLists.txt", "VERSION 3.25", "VERSION 3.0")
    (source / "sub").mkdir()
    (source / "sub/CMakeLists.txt").write_text(
        f"add_executable(${{name}}_app ../main.cpp {o.first(o.JIT)})"
    )
    configure(source, flag(), compiler="g++", cmake="cmake-3.25")
    build(cmake="cmake-3.25")
    assert [output_of(f"build/{name}/{name}_app") for name in "ab"] == ["11", "11"]


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("uses_before", [0, 1, 2])
def test_folder_that_is_added_twice_is_reached_or_named(uses_before):
    lines = [f"set(name {name})\nadd_subdirectory(sub {name})" for name in "ab"]
    lines.insert(uses_before, "find_package(Syclink REQUIRED)")
    source = project("\n".join(lines), name="my source")
    (source / "sub").mkdir()
    (source / "sub/CMakeLists.txt").write_text("add_executable(${name}_app ../plain.cpp)")
    message = warnings_of(configure(source, compiler="g++"))
    reached = run("ninja", "-Cbuild", "-tcommands").stdout.count("syclink link")
    if uses_before < 2:
        assert (message, reached) == ("", 2)
    else:
        assert f"the links of {source}/sub, after its first add_subdirectory()" in message
        assert reached == 1


def test_link_of_hip_code_keeps_its_flags():
    Path("clang++").write_text('#!/bin/sh\necho "$@"\n')
    Path("clang++").chmod(0o755)
    flags = "--hip-link --offload-arch=gfx90a -fgpu-rdc"
    assert flags in run("syclink", "link", "--", "./clang++", *flags.split(), o.main()).stdout
