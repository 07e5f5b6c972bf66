"""CMake 4.5's experimental SYCL language."""

import re
from pathlib import Path

import pytest
from support import objects as o
from support.adoption import flag, project, warnings_of
from support.commands import inspect, output_of, run
from support.projects import build, configure, edit

FLAGS = [
    "-DCMAKE_EXPERIMENTAL_SYCL=c0d1fb10-2ece-420e-9d29-7d7f2b300f25",
    "-DCMAKE_SYCL_COMPILER=icpx",
    "-DCMAKE_SYCL_COMPILER_WORKS=1",  # these two save seconds
    "-DCMAKE_SYCL_ABI_COMPILED=1",
]


def configure_with_device_link(body, *flags):
    """CMake has rules for a separate device link, which it loads only for icpx 2026 and later."""
    rules = Path("rules.cmake").absolute()
    rules.write_text("include(Compiler/IntelLLVM-SYCL-DeviceLink)")
    override = f"-DCMAKE_USER_MAKE_RULES_OVERRIDE_SYCL={rules}"
    return configure(project(body, "CXX SYCL"), *FLAGS, override, *flags, compiler="g++")


def with_device_link(folder="build"):
    text = Path(folder, "build.ninja").read_text()
    return set(re.findall(r"^build CMakeFiles/(\w+).dir/cmake_device_link.o", text, re.MULTILINE))


def test_kernel_calls_into_a_shared_library():
    body = f"""add_library(scale SHARED scale.sycl)
        add_executable(app {o.main()} kernel.sycl)
        target_link_libraries(app PRIVATE scale)"""
    source = project(body, "SYCL")
    configure(source, flag(), *FLAGS)
    build()
    assert output_of("build/app") == "42"
    edit(source / "factor.hpp", "3", "4")
    build()
    assert output_of("build/app") == "56"


@pytest.mark.full
def test_separate_device_link_is_taken_over():
    body = """set(CMAKE_SYCL_SEPARABLE_COMPILATION ON)
        set(CMAKE_SYCL_DEVICE_TARGETS spir64_x86_64)
        add_library(scale SHARED scale.sycl)
        add_library(kernel STATIC kernel.sycl)
        target_link_libraries(kernel PRIVATE scale)
        add_executable(app main.cpp)
        target_link_libraries(app PRIVATE kernel)"""
    assert "cannot reach" not in configure_with_device_link(body, flag()).stderr
    assert with_device_link() == set()
    build()
    assert output_of("build/app") == "42"
    assert inspect("build/app")["targets"] == ["spir64_x86_64"]


@pytest.mark.full
@pytest.mark.parametrize("obstacle", ["language", "options", "inherited options"])
def test_each_device_link_that_cmake_runs_goes_through_syclink(obstacle):
    """CMake's own build file is the oracle, over each way to ask for the step or to refuse it."""
    body = """add_library(options INTERFACE)
        target_link_options(options INTERFACE $<DEVICE_LINK:-O1>)
        add_library(imported STATIC IMPORTED)
        set_target_properties(imported PROPERTIES IMPORTED_LOCATION /libimported.a
          IMPORTED_LINK_INTERFACE_LANGUAGES SYCL SYCL_SEPARABLE_COMPILATION ON)
        function(describe target separable resolve)
          if(NOT separable STREQUAL unset)
            set_property(TARGET ${target} PROPERTY SYCL_SEPARABLE_COMPILATION ${separable})
          endif()
          if(NOT resolve STREQUAL unset)
            set_property(TARGET ${target} PROPERTY SYCL_RESOLVE_DEVICE_SYMBOLS ${resolve})
          endif()
        endfunction()
        function(program name)
          add_executable(${name} plain.cpp ${ARGN})
          OBSTACLE
        endfunction()
        program(on_imported)
        target_link_libraries(on_imported PRIVATE imported)
        foreach(separable unset ON OFF)
          foreach(resolve unset ON OFF)
            set(case ${separable}_${resolve})
            program(own_${case} kernel.sycl)
            program(plain_${case})
            describe(own_${case} ${separable} ${resolve})
            describe(plain_${case} ${separable} ${resolve})
            foreach(type STATIC OBJECT)
              add_library(${type}_${case} ${type} kernel.sycl)
              describe(${type}_${case} ${separable} ${resolve})
              program(on_${type}_${case})
              target_link_libraries(on_${type}_${case} PRIVATE ${type}_${case})
            endforeach()
          endforeach()
        endforeach()"""
    change = {
        "language": "set_property(TARGET ${name} PROPERTY LINKER_LANGUAGE CXX)",
        "options": "target_link_options(${name} PRIVATE $<DEVICE_LINK:-O1>)",
        "inherited options": "target_link_libraries(${name} PRIVATE options)",
    }[obstacle]
    message = warnings_of(configure_with_device_link(body.replace("OBSTACLE", change), flag()))
    assert "cannot reach" not in message
    commands = run("ninja", "-Cbuild", "-tcommands").stdout
    reached = re.findall(r"syclink link .* -fsycl-link .*?/(\w+).dir/cmake_device_link.o", commands)
    assert (
        set(reached) == with_device_link() >= {"own_ON_unset", "STATIC_ON_ON", "on_STATIC_ON_unset"}
    )


@pytest.mark.full
def test_separate_device_link_with_options_of_its_own_runs_through_syclink():
    body = """set(CMAKE_SYCL_SEPARABLE_COMPILATION ON)
        set(CMAKE_SYCL_DEVICE_TARGETS spir64_x86_64)
        add_executable(app main.cpp kernel.sycl scale.sycl)
        target_link_options(app PRIVATE $<DEVICE_LINK:-Xsmarch=sse4.2>)"""
    configure_with_device_link(body, flag())
    build()
    assert output_of("build/app") == "42"
    assert inspect("build/app")["linked_by"] == "syclink"
    assert {each["instruction_set"] for each in inspect("build/app")["images"]} == {"sse4.2"}
