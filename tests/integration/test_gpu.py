"""Runs a linked NVIDIA image on a real GPU. docs/development.md has the two commands."""

import ctypes
import os
from pathlib import Path

import pytest
from support import objects as o
from support.commands import ROOT, inspect, link, shared
from support.cuda import cuda_path
from syclink.formats.elf import Elf
from syclink.formats.files import View
from syclink.formats.images.table import read_images

BINARY = ROOT / ".dev/gpu/app"
CELLS, GROUP = 256, 64
ARCHITECTURES = (80, 90, 100)
_MAJOR, _MINOR = 75, 76  # the CUDA driver's attributes for a GPU's architecture


@pytest.mark.full
def test_binary_for_the_gpu_test():
    toolkit = f"--cuda-path={cuda_path('12.9')}"
    targets = ",".join(f"sm_{number}" for number in ARCHITECTURES)
    flags = ["-c", "-fPIC", toolkit, *o.flags_for(targets, toolkit)]
    body = "-DBODY=3*x+__SYCL_CUDA_ARCH__/10"
    scale = shared(
        "scale", toolkit, o.built_once("scale.o", "function.cpp", [*flags, "-DNAME=scale", body])
    )
    fill = o.built_once("fill.o", "fill.cpp", flags)
    arguments = o.built_once("arguments.o", "architectures.cpp", [*flags, "-DARGUMENTS"])
    link(toolkit, o.main(), fill, arguments, *scale, options=["--strict"])
    expected = [f"nvidia_gpu_sm_{number}" for number in ARCHITECTURES]
    assert [each["targets"] for each in inspect("app")["images"] if each["kernels"]] == [
        expected
    ] * 2
    BINARY.parent.mkdir(exist_ok=True)
    BINARY.write_bytes(Path("app").read_bytes())


def call(name, *arguments):
    assert getattr(ctypes.CDLL("libcuda.so.1"), name)(*arguments) == 0, name


@pytest.fixture
def best_architecture():
    """Starts the GPU. The newest of the binary's architectures that it can run."""
    context, major, minor = ctypes.c_void_p(), ctypes.c_int(), ctypes.c_int()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuDeviceGetAttribute", ctypes.byref(major), _MAJOR, 0)
    call("cuDeviceGetAttribute", ctypes.byref(minor), _MINOR, 0)
    return max(number for number in ARCHITECTURES if number <= 10 * major.value + minor.value)


def launch(ending, *values):
    """Runs the one image of a kernel on an array and these arguments, and returns the array."""
    images = read_images(Elf(View.of_file(os.environ.get("GPU_TEST_BINARY", str(BINARY)))))
    ((image, kernel),) = ((i, k) for i in images for k in i.kernels if k.endswith(ending))
    module, function, memory = (ctypes.c_void_p() for _ in range(3))
    cells = (ctypes.c_int * CELLS)()
    size = ctypes.c_size_t(ctypes.sizeof(cells))
    call("cuModuleLoadData", ctypes.byref(module), image.content())
    call("cuModuleGetFunction", ctypes.byref(function), module, kernel.encode())
    call("cuMemAlloc_v2", ctypes.byref(memory), size)
    arguments = (ctypes.c_void_p * (1 + len(values)))(*map(ctypes.addressof, (memory, *values)))
    call("cuLaunchKernel", function, CELLS // GROUP, 1, 1, GROUP, 1, 1, 0, None, arguments, None)
    call("cuCtxSynchronize")
    call("cuMemcpyDtoH_v2", cells, memory, size)
    return list(cells)


@pytest.mark.gpu
def test_kernel_that_calls_a_shared_library_runs_the_best_code(best_architecture):
    assert launch("4Fill") == [3 * index + best_architecture + 1 for index in range(CELLS)]


@pytest.mark.gpu
def test_arguments_that_only_some_architectures_use_keep_their_places(best_architecture):
    cells = launch("9Arguments", ctypes.c_byte(5), ctypes.c_long(7), ctypes.c_float(2))
    assert cells[0] == (14 if best_architecture >= 90 else 10)
