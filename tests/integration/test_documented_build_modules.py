"""The CMake variables, Meson options and Meson exchange that the docs describe.

test_cmake.py, test_meson.py and test_packages.py hold the keywords and the other options.
"""

import os
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, inspect, kernels_of, output_of, run
from support.objects import AMD, CPU, JIT, NVIDIA
from support.projects import build, configure, meson_setup, ninja


def cmake_project(body):
    head = "cmake_minimum_required(VERSION 3.25)\nproject(p CXX)\n"
    Path("CMakeLists.txt").write_text(f"{head}find_package(Syclink 0.1.0 REQUIRED)\n{body}")
    shutil.copy(o.SOURCES / "function.cpp", ".")
    return "."


def meson_project(body):
    head = "project('p', 'cpp')\nsycl = dependency('syclink', fallback: 'syclink')\n"
    Path("meson.build").write_text(head + body)
    shutil.copy(o.SOURCES / "function.cpp", ".")
    return "."


def reply(*question):
    answers = {}
    for line in run("syclink", "configure", "1", *question).stdout.splitlines():
        key, _, value = line.partition(" ")
        answers.setdefault(key, []).append(value)
    return answers


@pytest.mark.full
def test_cmake_variables_win_over_the_environment(tmp_path):
    (tmp_path / "cuda").symlink_to(os.environ["CUDA_PATH"])
    (tmp_path / "rocm").symlink_to(os.environ["ROCM_PATH"])
    (tmp_path / "chosen").symlink_to(shutil.which("syclink"))
    source = cmake_project(
        """add_library(scale SHARED function.cpp)
        target_compile_definitions(scale PRIVATE NAME=scale BODY=3*x)
        syclink_enable(scale)"""
    )
    variables = {
        "SYCLINK_DEVICE_TARGETS": "sm_80;gfx90a",
        "SYCLINK_COMPILER": shutil.which("icpx"),
        "SYCLINK_EXECUTABLE": tmp_path / "chosen",
        "CUDAToolkit_ROOT": tmp_path / "cuda",
        "ROCM_PATH": tmp_path / "rocm",
    }
    flags = [f"-D{name}={value}" for name, value in variables.items()]
    environment = {"SYCLINK_COMPILER": "/nowhere"}
    configure(source, *flags, compiler="g++", env=environment)
    log = build("--verbose", env=environment)
    assert f"{tmp_path}/chosen link " in log
    assert f"--cuda-path={tmp_path}/cuda" in log
    assert f"--rocm-device-lib-path={tmp_path}/rocm/" in log
    assert inspect("build/libscale.so")["targets"] == [AMD, NVIDIA]


def test_static_librarys_allowances_go_to_its_consumer():
    namesakes = f"{o.first(JIT, KERNEL='Same')} {o.second(JIT, KERNEL='Same')}"
    source = cmake_project(
        f"""add_library(same STATIC {namesakes})
        set_target_properties(same PROPERTIES LINKER_LANGUAGE CXX)
        syclink_enable(same BACKEND_OPTIONS spir64 -cl-mad-enable ALLOW kernel-name-conflict)
        export(TARGETS same FILE same.cmake)
        add_executable(app {o.SOURCES / "main.cpp"})
        target_link_libraries(app PRIVATE same -Wl,-u,second)
        syclink_enable(app STRICT)"""
    )
    assert "BACKEND_OPTIONS of same have no effect" in configure(source, compiler="g++").stderr
    build()
    exported = Path("build/same.cmake").read_text()
    assert 'SYCLINK_DEVICE_TARGETS "spir64"' in exported
    assert 'SYCLINK_PACKAGE_FORMAT "' in exported
    assert "-Wl,--syclink-required" in exported


@pytest.mark.full
def test_meson_options():
    shutil.copy(o.first(o.EVERY), "a.o")
    source = meson_project(
        """shared_library('scale', 'function.cpp', objects: 'a.o', dependencies: sycl,
                          cpp_args: ['-DNAME=scale', '-DBODY=3*x'])"""
    )
    options = ["target_options=spir64=-cl-mad-enable", "shared_linking=runtime"]
    options += ["stale_guard=false", f"compiler={shutil.which('icpx')}"]
    with_no_other_compiler = {"CXX": "icpx", "SYCLINK_COMPILER": "/nowhere"}
    run("syclink", "init", "meson")
    flags = [f"-Dsyclink:{option}" for option in options]
    run("meson", "setup", "build", source, *flags, env=with_no_other_compiler)
    ninja()
    library = inspect("build/libscale.so")
    assert (library["targets"], library["device_interface"]) == ([JIT], True)
    assert [] in [image["kernels"] for image in library["images"]]  # the one with the exports
    assert b"-cl-mad-enable" in Path("build/libscale.so").read_bytes()
    assert "__syclink_guard_" not in run("nm", "-D", "build/libscale.so").stdout
    run("meson", "configure", "build", "-Dsyclink:device_interface=false")
    ninja()
    assert not inspect("build/libscale.so")["device_interface"]


@pytest.mark.full
def test_meson_variables():
    archive("plain.a", o.first(o.EVERY))
    source = meson_project(
        """
        message('targets', sycl.get_variable('device_targets'))
        message('libraries', sycl.get_variable('runtime_libraries'))
        ours = subproject('syclink')
        gpu = ours.get_variable('sycl_profiles')['gpu']
        macros = ['-DNAME=scale', '-DBODY=3*x']
        shared_library('scale', gpu['compile'].process('function.cpp', extra_args: macros),
                       dependencies: gpu['dependency'])
        foreach name, command : {'cpu': ours.get_variable('sycl_prelink'), 'gpu': gpu['prelink']}
          custom_target(input: 'plain.a', output: name + '.a', command: command,
                        build_by_default: true)
        endforeach
        """
    )
    flags = ["-Dsyclink:device_targets=x86_64", "-Dsyclink:profiles=gpu=--device-targets sm_80"]
    lines = meson_setup(source, *flags, compiler="g++").stdout.splitlines()
    assert f"Message: targets {CPU}" in lines
    assert any("-lsycl" in line.split() for line in lines if line.startswith("Message: libraries"))
    ninja()
    assert inspect("build/libscale.so")["targets"] == [NVIDIA]
    assert [image["target"] for image in inspect("build/cpu.a")["images"]] == [CPU]
    assert [image["target"] for image in inspect("build/gpu.a")["images"]] == [NVIDIA]


def test_reply_to_the_meson_subproject():
    question = ["--meson", "--compiler=", "--device-targets=sm_80", "--shared-linking=copy"]
    question += ["--driver-flag=-O2", "--profile=cpu=--device-targets x86_64"]
    answers = reply(*question, "--driver=g++")
    assert answers["compiler"] == [shutil.which("icpx")]
    assert answers["driver-is-sycl"] == ["no"]
    assert reply(*question, "--driver=icpx")["driver-is-sycl"] == ["yes"]
    assert answers["target"] == [CPU]
    (folder,) = answers["runtime-folder"]
    assert Path(folder, "libsycl.so").exists()

    macros = ["-DNAME=scale", "-DBODY=3*x", "-fPIC"]
    run("icpx", *answers["compile-flag"], *macros, "-c", o.SOURCES / "function.cpp")
    library = archive("plain.a", o.real_caller(), "function.o")
    run("g++", o.main(), library, *answers["link-flag"], "-o", "linked")
    assert kernels_of("linked") == {"Call": [CPU]}

    run("syclink", "prelink", *answers["prelink-option"], library, "-o", "lib.a", "--")
    libraries = [f"-l{name}" for name in answers["runtime-library"]]
    runtime = [f"-L{folder}", f"-Wl,-rpath,{folder}", *libraries, "-ldl"]
    run("g++", o.main(), "lib.a", *runtime, "-o", "app")
    assert output_of() == "42"
