"""Small CMake projects whose kernels need no sycl.hpp."""

import shutil
from pathlib import Path

from support import objects as o
from support.commands import run
from support.projects import FIXTURES

SCALE = """
#ifdef __SYCL_DEVICE_ONLY__
#include "factor.hpp"
__attribute__((sycl_device)) int scale(int x) { return kFactor * x; }
#else
int scale(int) { return -1; }
#endif
"""
KERNEL = """
#include "launch.hpp"
SYCL_EXTERNAL int scale(int);
class Call;
extern "C" int first() { return on_device<Call>(14, [](int x) { return scale(x); }); }
"""


def flag():
    return f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={run('syclink', 'cmake-include').stdout.strip()}"


def project(body, languages="CXX", name="source"):
    """main.cpp prints 42, from kernel.cpp and scale.cpp. Both are there as .sycl files too."""
    source = Path(name).absolute()
    shutil.copytree(FIXTURES / "own_language/cmake", source / "cmake", dirs_exist_ok=True)
    for file in ("main.cpp", "main.f90", "launch.hpp"):
        shutil.copy(o.SOURCES / file, source)
    for suffix in ("cpp", "sycl"):
        (source / f"scale.{suffix}").write_text(SCALE)
        (source / f"kernel.{suffix}").write_text(KERNEL)
    (source / "factor.hpp").write_text("constexpr int kFactor = 3;\n")
    (source / "plain.cpp").write_text("int main() {}\n")
    (source / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\n"
        'set(CMAKE_MODULE_PATH "${CMAKE_CURRENT_SOURCE_DIR}/cmake")\n'
        f"project(p {languages})\n{body}\n"
    )
    return source


def names_compiler_folder(file):
    return str(o.prefix_of() / "lib") in run("readelf", "-d", file).stdout


def warnings_of(result):
    return " ".join(result.stderr.split())
