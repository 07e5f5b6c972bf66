"""Starts programs on Intel's GPU driver, which poses as a GPU that is not there.

The runtime chooses images, and the driver loads or compiles them, creates kernels, looks up device
globals and takes launches. No kernel executes.
"""

import functools
import re
import shutil
from typing import NamedTuple

from features import store

from support.commands import ROOT, run

SOURCES = ROOT / "tests/sources"
DATA_CENTRE, DISCRETE, INTEGRATED = "pvc", "bmg_g21", "mtl_h"
RUNS, COMPILES, THROWS = "runs", "compiles", "throws"
# A kernel that numbered_kernels.cpp launches. `x` is its input.
KERNEL_MACRO = """
template <class Name, class Body> [[clang::sycl_kernel]] void entry(const Body &body) { body(); }
#define KERNEL(Name, value) \\
  class Name; \\
  void start##Name(int *p) { entry<Name>([=] { int x = *p; *p = (value); }); }
"""


class Launch(NamedTuple):
    status: int
    output: str
    compiles: bool
    """Whether the driver compiled SPIR-V: a spir64 image, or that inside another GPU's image."""

    @property
    def kernels(self):
        """The numbered kernels that were launched."""
        return set(re.findall(r"^(K\d) launched", self.output, re.M))

    @property
    def start(self):
        if self.status or " threw: " in self.output:
            return THROWS
        return COMPILES if self.compiles else RUNS


def command(gpu, program, *arguments):
    assert shutil.which("null-gpu"), "./dev can install the driver only from a Debian source"
    return ["null-gpu", gpu.replace("_", "-"), program, *arguments]


def launch(gpu, program="./app", *arguments, cwd=None):
    """Without a GPU, it runs on the CPU device."""
    words = command(gpu, program, *arguments) if gpu else [program, *arguments]
    tracing = {"PrintDebugMessages": 1, "SYCL_UR_TRACE": 2}
    result = run(*words, env=tracing, status=None, cwd=cwd)
    said = result.stdout + result.stderr
    compiles = "recompiled from IR" in said or "urProgramCreateWithIL" in said
    return Launch(result.returncode, result.stdout, compiles)


@functools.cache
def host_object():
    """The object of numbered_kernels.cpp, with no device code."""
    source = SOURCES / "numbered_kernels.cpp"

    def make(path):
        run("icpx", "-fsycl", "-fPIC", "-O0", "-w", "-c", source, "-o", path)
        run("objcopy", "-R", "__CLANG_OFFLOAD_BUNDLE__*", "-R", ".tgtsym", path)

    return store.stored("numbered_kernels.o", source.read_text(), make)
