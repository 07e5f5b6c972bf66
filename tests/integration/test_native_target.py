"""The target `native`, on Intel's driver with no GPU behind it, and on the CPU device."""

import shlex
import shutil
from pathlib import Path

import pytest
from support import null_gpu
from support import objects as o
from support.commands import inspect, link, run
from support.projects import build, configure, meson_setup, ninja

PROGRAM = f"{null_gpu.KERNEL_MACRO}\nKERNEL(K0, x + 1)\nint main() {{}}"


@pytest.fixture
def machine_has(tmp_path, monkeypatch):
    """Starts the real sycl-ls on the driver, which needs a loader of its own."""
    real, wrapper = shutil.which("sycl-ls"), tmp_path / "bin/sycl-ls"
    wrapper.parent.mkdir()
    monkeypatch.setenv("PATH", str(wrapper.parent), prepend=":")

    def machine_has(gpu):
        wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(null_gpu.command(gpu, real))} "$@"\n')
        wrapper.chmod(0o755)

    return machine_has


def project(name, text):
    Path("source").mkdir()
    Path("source/main.cpp").write_text(PROGRAM)
    Path("source", name).write_text(text)
    return "source"


def test_on_the_command_line(machine_has):
    machine_has("bmg_g21")
    assert run("syclink", "targets", "NATIVE,spir64").stdout.split() == [
        "intel_gpu_bmg_g21",
        "spir64",
    ]
    flags = run("syclink", "flags", "--link", "--device-targets=native").stdout
    assert "bmg_g21" in flags
    assert "native" not in flags
    Path("main.cpp").write_text(PROGRAM)
    options = ["--device-targets=native", "--backend-options=native=-options -cl-mad-enable"]
    said = link("-fsycl", "main.cpp", options=options, quiet=False).stderr
    assert said.count("syclink: note: the target native is intel_gpu_bmg_g21 (Intel") == 1
    assert inspect("app")["targets"] == ["intel_gpu_bmg_g21"]
    assert b"-cl-mad-enable" in Path("app").read_bytes()
    run("syclink", "check", "--require-aot", "--device-targets=native", "app")
    machine_has("pvc")
    run("syclink", "check", "--device-targets=native", "app", status=1)


def test_without_a_gpu_it_is_the_cpu():
    result = run("syclink", "targets", "native", env={"ONEAPI_DEVICE_SELECTOR": "opencl:cpu"})
    assert result.stdout == f"{o.CPU}\n"
    assert "no GPU" in result.stderr


def test_without_a_device_it_is_an_error():
    none = {"ONEAPI_DEVICE_SELECTOR": "opencl:fpga"}
    assert (
        "sycl-ls lists no device" in run("syclink", "targets", "native", env=none, status=1).stderr
    )


def test_cmake_resolves_it_once(machine_has):
    text = """
        cmake_minimum_required(VERSION 3.25)
        project(p CXX)
        find_package(Syclink REQUIRED)
        add_executable(app main.cpp)
        syclink_enable(app DEVICE_TARGETS native)"""
    machine_has("pvc")
    assert "the target native is intel_gpu_pvc" in configure(project("CMakeLists.txt", text)).stdout
    machine_has("mtl_h")
    configure("source")
    build()
    assert inspect("build/app")["targets"] == ["intel_gpu_pvc"]


def test_meson_resolves_it_once(machine_has):
    text = """project('p', 'cpp')
        executable('app', 'main.cpp', dependencies: dependency('syclink'))"""
    machine_has("pvc")
    said = meson_setup(project("meson.build", text), "-Dsyclink:device_targets=native").stdout
    assert "the target native is intel_gpu_pvc" in said
    machine_has("mtl_h")
    meson_setup("source", "--reconfigure")
    ninja()
    assert inspect("build/app")["targets"] == ["intel_gpu_pvc"]
