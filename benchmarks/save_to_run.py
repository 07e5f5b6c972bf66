"""Builds the uneven workload as a CMake project with Ninja: first clean, then after each edit."""

import shutil
import statistics
import subprocess

import uneven
from measure import (
    CORES,
    REPEATS,
    WORK,
    empty_cache,
    kernels_of,
    medians,
    timed,
    with_peak_memory_in,
)

PROJECT = WORK / "project"
_CMAKE_LISTS = f"""cmake_minimum_required(VERSION 3.25)
project(uneven CXX)
file(GLOB sources *.cpp)
add_library(objects OBJECT ${{sources}})
target_compile_options(objects PRIVATE {" ".join(uneven.COMPILE)})
add_library(uneven SHARED)
target_link_libraries(uneven PRIVATE objects)
target_link_options(uneven PRIVATE "{'" "'.join(uneven.LINK)}"
                    -fsycl-max-parallel-link-jobs={CORES})
"""


def _configure():
    """Write the project, and return its two build trees. They differ in one flag."""
    shutil.rmtree(PROJECT, ignore_errors=True)
    PROJECT.mkdir()
    (PROJECT / "CMakeLists.txt").write_text(_CMAKE_LISTS)
    for number, count in enumerate(uneven.COUNTS):
        (PROJECT / f"source{number}.cpp").write_text(uneven.source_text(number, count))
    include = subprocess.check_output(["syclink", "cmake-include"], text=True).strip()
    flags = {"plain": [], "syclink": [f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={include}"]}
    for name, own in flags.items():
        tree = ["-S", PROJECT, "-B", PROJECT / name]
        timed("cmake", *tree, "-GNinja", "-DCMAKE_CXX_COMPILER=icpx", *own)
    return {name: PROJECT / name for name in flags}


def _build(tree, target):
    """Return the seconds and the peak megabytes of a build."""
    return with_peak_memory_in(tree, lambda: timed("ninja", "-C", tree, target))


def clean_compiles(_sources):
    trees, rounds = _configure(), []
    for _ in range(REPEATS):
        empty_cache()
        for tree in trees.values():
            timed("ninja", "-C", tree, "-t", "clean")
        rounds.append([_build(tree, "objects") for tree in trees.values()])
    for column, title in enumerate(("clean build, compiles", "clean build, megabytes")):
        yield title, medians([[each[column] for each in pair] for pair in rounds])


def _last_steps(tree):
    """Return the seconds of the last compile and the last link, from Ninja's log."""
    rows = (line.split("\t") for line in (tree / ".ninja_log").read_text().splitlines()[1:])
    seconds = {output: (int(end) - int(start)) / 1000 for start, end, _, output, _ in rows}
    return seconds["CMakeFiles/objects.dir/source0.cpp.o"], seconds["libuneven.so"]


def save_to_run(_sources):
    trees = _configure()
    empty_cache()
    timed("ninja", "-C", trees["plain"], "objects")  # its link keeps nothing for the next
    timed("ninja", "-C", trees["syclink"])
    runs, libraries = {name: [] for name in trees}, set()
    for number in range(REPEATS):
        edited = uneven.source_text(0, uneven.COUNTS[0], edited=17, edit=1000 + number)
        (PROJECT / "source0.cpp").write_text(edited)
        for name, tree in trees.items():
            runs[name].append((timed("ninja", "-C", tree), *_last_steps(tree)))
        libraries.add((trees["syclink"] / "libuneven.so").read_bytes())
    theirs, mine = (kernels_of(tree / "libuneven.so") for tree in trees.values())
    if theirs != mine or len(libraries) != REPEATS:
        raise SystemExit("The two libraries have different kernels, or an edit changed nothing.")
    for column, title in enumerate(("save to run", "its compile", "its link")):
        yield title, {name: statistics.median(run[column] for run in runs[name]) for name in runs}
