"""The wrapper's folder on PATH takes over real PyTorch's SYCL extensions, with no edit.

This is PyTorch's CPU build, made to believe that it has XPU support.
"""

import os
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import kernels_of, output_of, run
from support.projects import copy_fixture

pytestmark = pytest.mark.full

WITH_XPU = """
import ctypes, torch
torch.xpu._is_compiled = lambda: True
torch.xpu.get_arch_list = lambda: ["pvc"]
ctypes.CDLL({runtime!r}, ctypes.RTLD_GLOBAL)  # as an XPU build loads it
"""
SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, SyclExtension
extension = SyclExtension("ops", ["scale.sycl", "one.sycl", "two.sycl"])
setup(name="ops", py_modules=[], ext_modules=[extension], cmdclass={"build_ext": BuildExtension})
"""
CALL = "import ctypes; ops = ctypes.CDLL({}); print(ops.one(14), ops.two(14))"


@pytest.fixture
def python(monkeypatch):
    """Returns PyTorch's Python, in a folder with the sources of fixtures/unchanged as .sycl."""
    o.needs_ocloc()
    monkeypatch.chdir(copy_fixture("unchanged", "project"))
    for name in ("scale", "one", "two"):
        Path(f"{name}.cpp").rename(f"{name}.sycl")
    xpu = Path("xpu").absolute()
    xpu.mkdir()
    runtime = Path(shutil.which("icpx")).parents[1] / "lib/libsycl.so"
    (xpu / "sitecustomize.py").write_text(WITH_XPU.format(runtime=str(runtime)))
    for name in ("c10_xpu", "torch_xpu"):
        run("gcc", "-shared", "-x", "c", os.devnull, "-o", xpu / f"lib{name}.so")
    for variable in ("PYTHONPATH", "LIBRARY_PATH", "LD_LIBRARY_PATH", "TORCH_EXTENSIONS_DIR"):
        monkeypatch.setenv(variable, str(xpu))
    monkeypatch.setenv("PATH", f"{output_of('syclink', 'wrapper-dir')}:{os.environ['PATH']}")
    return Path(os.environ["SYCLINK_DEV_DIR"], "pytorch/bin/python")


def assert_is_whole(extension):
    run("syclink", "check", "--strict", "--require-syclink", "--device-targets=pvc", extension)
    assert kernels_of(extension)


def test_sycl_extension(python):
    Path("setup.py").write_text(SETUP)
    run(python, "-m", "pip", "install", "--no-build-isolation", "--target", "site", ".")
    (extension,) = Path("site").glob("ops*.so")
    assert_is_whole(extension)
    assert output_of(python, "-c", CALL.format(repr(f"./{extension}"))) == "42 15"


def test_load(python):
    script = f"""
from torch.utils.cpp_extension import load
path = load("ops", ["scale.sycl", "one.sycl", "two.sycl"], is_python_module=False)
{CALL.format("path")}"""
    assert output_of(python, "-c", script).splitlines()[-1] == "42 15"
    assert_is_whole("xpu/ops/ops.so")


def test_load_inline_runs_each_edit_of_a_kernel(python):
    script = """
import ctypes
from torch.utils.cpp_extension import load_inline
results = []
for step in ("+ 1", "+ 2"):
    text = open("two.sycl").read().replace("+ 1", step)
    options = {"is_python_module": False, "no_implicit_headers": True}
    results.append(ctypes.CDLL(load_inline("cell", "", sycl_sources=text, **options)).two(14))
print(*results)"""
    assert output_of(python, "-c", script).splitlines()[-1] == "15 16"
    assert_is_whole("xpu/cell/cell_v1.so")
