"""Times links with extreme call graphs, at two sizes each, and configuring a deep CMake project."""

import shutil
import statistics
from pathlib import Path

import workload
from clean_builds import small_program_text
from measure import (
    CORES,
    JIT,
    REPEATS,
    RUN_PATH,
    WORK,
    agreed_output,
    cold_pairs,
    empty_cache,
    kernels_of,
    medians,
    ours,
    timed,
    with_peak_memory,
    work_of,
)

# These kernels do without sycl.hpp, so that the large sources compile in seconds.
_PRELUDE = """#define EXTERNAL __attribute__((sycl_device, noinline))
template <class Name, class Body> [[clang::sycl_kernel]] void kernel(const Body &body) { body(); }
"""


def _kernel(number, callee):
    return (
        f"void run{number}(unsigned *p) {{ kernel<class K{number}>([=] {{ *p = {callee}; }}); }}\n"
    )


def _function(number, callees):
    calls = "".join(f" ^ f{callee}(x + {number})" for callee in callees)
    return f"EXTERNAL unsigned f{number}(unsigned x) {{ return x * {2 * number + 3}{calls}; }}\n"


def chain(size):
    functions = (_function(n, [n + 1] * (n + 1 < size)) for n in reversed(range(size)))
    return "".join(functions) + _kernel(0, "f0(*p)")


def tree(size):
    children = ((n, [c for c in (2 * n + 1, 2 * n + 2) if c < size]) for n in reversed(range(size)))
    kernels = (_kernel(number, f"f0(*p + {number})") for number in range(size // 4))
    return "".join(_function(*pair) for pair in children) + "".join(kernels)


def exports(size):
    return "".join(_function(number, []) for number in range(size))


def _object(name, text):
    flags = [*JIT, "-fPIC", "-w"]
    return workload.compile_all(WORK / "shapes", flags, {name: _PRELUDE + text}, CORES)


def shapes(_sources):
    for shape, size, title in (
        (chain, 3000, "a chain of {} functions"),
        (tree, 2000, "kernels on one tree of {} functions"),
        (exports, 20000, "a library of {} exports"),
    ):
        for count in (size // 10, size):
            inputs = ["-shared", *_object(f"{shape.__name__}{count}", shape(count))]
            figures = cold_pairs(JIT, inputs)
            warm = statistics.median(ours(JIT, inputs) for _ in range(REPEATS))
            empty_cache()
            megabytes = with_peak_memory(lambda inputs=inputs: ours(JIT, inputs))
            more = {"warm": warm, "megabytes": megabytes}
            yield f"{title.format(count)}, empty cache", figures | more

    for count in (20, 200):
        main, *members = workload.many_objects(WORK / "many", count + 1)
        Path("libmany.a").unlink(missing_ok=True)
        timed("ar", "qcs", "libmany.a", *members)
        wanted = [f"-Wl,-u,tiny_{number:06}" for number in range(2, count)]
        figures = cold_pairs(JIT, [main, *wanted, "libmany.a"])
        agreed_output()
        yield f"{count} of an archive's {count + 1} members, empty cache", figures


def _links_of_new_code(flags, inputs, repeats):
    """Measure processor time with a cache that knows the compiler, but none of the inputs."""
    empty_cache()
    ours(flags, inputs)
    pairs = []
    for _ in range(repeats):
        for kind in ("units", "modules", "records"):
            shutil.rmtree(WORK / "cache/v1" / kind, ignore_errors=True)
        theirs = work_of("icpx", *flags, *inputs, RUN_PATH, "-o", "plain")
        pairs.append(
            (theirs, work_of("syclink", "link", "--", "icpx", *flags, *inputs, "-o", "ours"))
        )
    if kernels_of("ours") != kernels_of("plain"):
        raise SystemExit("The two outputs have different kernels.")
    return medians(pairs)


def short_links(_sources):
    program = workload.compile_all(WORK / "shapes", JIT, {"small": small_program_text()}, 1)
    yield "link of a small program", _links_of_new_code(JIT, program, 61)
    kernels = "".join(_kernel(number, f"*p * {number} + 1") for number in range(60))
    main = "void run0(unsigned *); int main(int n, char **) { if (n > 9) run0(nullptr); }"
    Path("libkernels.a").unlink(missing_ok=True)
    timed("ar", "qcs", "libkernels.a", *_object("kernels", kernels))
    flags, inputs = [*JIT, "-fsycl-device-code-split=per_kernel"], _object("caller", main)
    yield "link of a per_kernel archive", _links_of_new_code(flags, [*inputs, "libkernels.a"], 15)


def configure(_sources):
    """Configure 500 layered plain libraries beside one SYCL library, with and without Syclink."""
    source = WORK / "layers"
    source.mkdir(exist_ok=True)
    (source / "a.cpp").write_text("int main() {}\n")
    lines = ["cmake_minimum_required(VERSION 3.25)", "project(layers CXX)"]
    lines += ["add_library(kernels a.cpp)", "add_executable(app a.cpp)"]
    lines += ["if(WITH)", "find_package(Syclink REQUIRED)", "syclink_enable(kernels)", "endif()"]
    for number in range(500):
        below = " ".join(f"layer{n}" for n in range(max(0, number - 3), number))
        lines += [f"add_library(layer{number} a.cpp)"]
        lines += [f"target_link_libraries(layer{number} PUBLIC {below})"]
    lines.append("target_link_libraries(app kernels layer499)\n")
    (source / "CMakeLists.txt").write_text("\n".join(lines))

    def once(with_syclink):
        shutil.rmtree(source / "build", ignore_errors=True)
        flags = ["-GNinja", "-DCMAKE_CXX_COMPILER=g++", f"-DWITH={with_syclink}"]
        return timed("cmake", "-S", source, "-B", source / "build", *flags)

    yield "500 CMake targets", medians([(once(False), once(True)) for _ in range(REPEATS)])
