"""Measures the processor time of compiles and of whole builds, from an empty cache."""

import shutil
from pathlib import Path

import heavy
import workload
from measure import (
    CORES,
    JIT,
    REPEATS,
    RUN_PATH,
    WORK,
    empty_cache,
    execute,
    kernels_of,
    medians,
    timed,
    work_side_by_side,
)

COMPILERS = "icpx", "syclink-icpx"
_PROGRAM = """#include <cstdio>
#include <sycl/sycl.hpp>

int {entry}() {{
  sycl::queue queue;
  int *cells = sycl::malloc_shared<int>(64, queue);
  queue.parallel_for(64, [=](sycl::id<1> i) {{ cells[i] = i * {number}; }}).wait();
  return std::printf("%d\\n", cells[7]) < 0;
}}
"""


def _compile_with_both(*flags):
    pair = work_side_by_side(*([e, *flags, "-c", "k.cpp", "-o", f"{e}.o"] for e in COMPILERS))
    if kernels_of("icpx.o") != kernels_of("syclink-icpx.o"):
        raise SystemExit("The two objects have different kernels.")
    return pair


def intel_targets(_sources):
    Path("k.cpp").write_text(workload.source_text(0))
    pairs, targets = [], "-fsycl-targets=intel_gpu_pvc,intel_gpu_bmg_g21,spir64"
    for _ in range(REPEATS):
        empty_cache()
        pairs.append(_compile_with_both(*JIT, targets))
    yield "first compile for pvc, bmg_g21 and spir64", medians(pairs)


def heavy_source(_sources):
    Path("k.cpp").write_text(heavy.source_text())
    first, edited, objects = [], [], set()
    for _ in range(REPEATS):
        empty_cache()
        for edit, pairs in enumerate((first, edited)):
            Path("heavy.hpp").write_text(heavy.header_text(edit))
            pairs.append(_compile_with_both("-fsycl", "-O3", "-DNDEBUG"))
            objects.add(Path("syclink-icpx.o").read_bytes())
    if len(objects) != 2:
        raise SystemExit("An edit did not change the object, or the same text gave another.")
    yield "heavy source, first compile", medians(first)
    yield "heavy source, device function edited", medians(edited)


def _build_with_both(texts, commands):
    """Build a CMake project with each compiler. Return the times, less configuring."""
    project = WORK / "clean"
    shutil.rmtree(project, ignore_errors=True)
    project.mkdir()
    for name, text in texts.items():
        (project / f"{name}.cpp").write_text(text)
    lines = ["cmake_minimum_required(VERSION 3.25)", "project(clean CXX)", *commands, ""]
    (project / "CMakeLists.txt").write_text("\n".join(lines))
    flags = [f"-DCMAKE_CXX_FLAGS={' '.join(JIT)}", f"-DCMAKE_EXE_LINKER_FLAGS={RUN_PATH}"]
    for each in COMPILERS:
        own = [
            f"-DCMAKE_CXX_COMPILER={each}",
            f"-DCMAKE_DISABLE_PRECOMPILE_HEADERS={each == 'icpx'}",
        ]
        timed("cmake", "-S", project, "-B", project / each, "-GNinja", *flags, *own)
    builds, pairs = [["ninja", f"-j{CORES}", "-C", project / each] for each in COMPILERS], []
    for _ in range(REPEATS):
        for build in builds:
            timed(*build, "clean")
        empty_cache()
        pairs.append(work_side_by_side(*builds))
    if execute("clean/icpx/part1")[0] != execute("clean/syclink-icpx/part1")[0]:
        raise SystemExit("The two programs print different results.")
    return medians(pairs)


def precompiled_header(_sources):
    """Plain icpx refuses the precompiled header, and so builds without it."""
    texts = {
        f"part{n}": _PROGRAM.format(entry=f"part{n}" if n else "main", number=n + 1)
        for n in range(20)
    }
    commands = [f"add_executable(part1 {'.cpp '.join(texts)}.cpp)"]
    commands += ["target_precompile_headers(part1 PRIVATE <sycl/sycl.hpp>)"]
    yield "twenty sources with a precompiled header", _build_with_both(texts, commands)


def small_programs(_sources):
    texts = {f"part{n}": _PROGRAM.format(entry="main", number=n) for n in range(12)}
    commands = [f"add_executable({name} {name}.cpp)" for name in texts]
    yield "a dozen small programs", _build_with_both(texts, commands)


def small_program_text():
    return _PROGRAM.format(entry="main", number=1)
