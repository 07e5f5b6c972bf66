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
from syclink.formats.images import read_images

BINARY = ROOT / ".dev/gpu/app"
KERNEL = "_ZTS4Fill"
CELLS, GROUP = 256, 64
ARCHITECTURES = (80, 90, 100)
BODY = '3*x+__nvvm_reflect("__CUDA_ARCH")/10'
_MAJOR, _MINOR = 75, 76  # the CUDA driver's attributes for a GPU's architecture


def test_binary_for_the_gpu_test():
    """Each architecture's scale() adds that architecture's number."""
    toolkit = f"--cuda-path={cuda_path('12.9')}"
    targets = ",".join(f"sm_{number}" for number in ARCHITECTURES)
    flags = ["-c", "-fPIC", toolkit, *o.flags_for(targets, toolkit)]
    scale = o.built_once("scale.o", "function.cpp", [*flags, "-DNAME=scale", f"-DBODY={BODY}"])
    fill = o.built_once("fill.o", "fill.cpp", flags)
    link(toolkit, o.main(), fill, *shared("scale", toolkit, scale), options=["--strict"])
    (image,) = (each for each in inspect("app")["images"] if KERNEL in each["kernels"])
    assert image["targets"] == [f"nvidia_gpu_sm_{number}" for number in ARCHITECTURES]
    BINARY.parent.mkdir(exist_ok=True)
    BINARY.write_bytes(Path("app").read_bytes())


@pytest.mark.gpu
def test_kernel_that_calls_a_shared_library_runs_its_best_code_on_the_gpu():
    binary = os.environ.get("GPU_TEST_BINARY", str(BINARY))
    (image,) = (each for each in read_images(Elf(View.of_file(binary))) if KERNEL in each.kernels)
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name, *arguments):
        assert getattr(driver, name)(*arguments) == 0, name

    context, module, function, memory = (ctypes.c_void_p() for _ in range(4))
    cells = (ctypes.c_int * CELLS)()
    size = ctypes.c_size_t(ctypes.sizeof(cells))
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", ctypes.byref(module), image.content())
    call("cuModuleGetFunction", ctypes.byref(function), module, KERNEL.encode())
    call("cuMemAlloc_v2", ctypes.byref(memory), size)
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(memory))
    call("cuLaunchKernel", function, CELLS // GROUP, 1, 1, GROUP, 1, 1, 0, None, arguments, None)
    call("cuCtxSynchronize")
    call("cuMemcpyDtoH_v2", cells, memory, size)
    major, minor = ctypes.c_int(), ctypes.c_int()
    call("cuDeviceGetAttribute", ctypes.byref(major), _MAJOR, 0)
    call("cuDeviceGetAttribute", ctypes.byref(minor), _MINOR, 0)
    best = max(number for number in ARCHITECTURES if number <= 10 * major.value + minor.value)
    assert list(cells) == [3 * index + best + 1 for index in range(CELLS)]
