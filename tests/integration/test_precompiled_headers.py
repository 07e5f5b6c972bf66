"""A precompiled header gives the driver's results for its text, or the text is used."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import objects as o
from support.commands import kernels_of, link, output_of, run
from support.compiles import QUICK, compile_log, in_parallel, ours, outcome
from support.objects import AMD, CPU, JIT, NVIDIA
from syclink.cache.entries import MODULES
from syclink.cache.store import Cache
from syclink.linkline import depfile

PREFIX = ["-Xclang", "-fsycl-unique-prefix=uid0123456789abcdef"]
EXPLAIN = {"SYCLINK_OPTIONS": "--explain"}
HEADER = f"#pragma once\n#include <stddef.h>\n{QUICK}"
KERNEL = "void go(int *p) { entry<class K>([=] { *p = VALUE; }); }\n"
BOTH = ["device", "host"]


def precompile(header, source=KERNEL):
    Path("all.hpp").write_text(header)
    Path("k.cpp").write_text(source)
    run("syclink-icpx", "-fsycl", "-x", "c++-header", "all.hpp", "-o", "all.pch")


def precompiled_sides():
    return [side for side in BOTH if f"the {side} pass has all.pch precompiled" in compile_log()]


def assert_is_the_drivers(*flags, status=0, command=ours, forced=("-include", "all.pch")):
    """Returns the sides whose passes used the precompiled header."""
    words = ["icpx", "-fsycl", *flags, *PREFIX, "-c", "k.cpp", "-MD"]
    expected = outcome(lambda: run(*words, *forced, status=status), "k.o")
    listed = set() if status else set(map(Path, depfile.prerequisites(Path("k.d").read_text())))
    found = outcome(lambda: command(*words, "-include-pch", "all.pch", status=status), "k.o")
    assert found[::3] == expected[::3]
    # Our own forced header moves the user's to a later line of the compiler's built-in text.
    assert re.sub(r"<built-in>:\d+", "", found[2]) == re.sub(r"<built-in>:\d+", "", expected[2])
    files = [] if status else depfile.prerequisites(Path("k.d").read_text())
    assert {each.resolve() for each in listed} <= {Path(each).resolve() for each in files}
    return precompiled_sides()


def explained(*flags):
    words = ["icpx", "-fsycl", *flags, "-include-pch", "all.pch", "-c", "k.cpp"]
    return ours(*words, env=EXPLAIN).stderr


def test_header_is_precompiled_once_and_again_when_what_it_reads_changes(empty_cache):
    for folder in ("first", "second"):
        Path(folder).mkdir()
    flags = "-Ifirst", "-Isecond"
    precompile(
        f"{HEADER}#include <value.h>\n#if __has_include(<more.h>)\n#include <more.h>\n#endif\n"
        "int host_value() { return VALUE; }\n"
    )
    for name, text in (
        ("second/value.h", "#define VALUE 1\n"),
        ("second/value.h", "#define VALUE 2\n"),
        ("first/value.h", "#define VALUE 3\n"),
        ("second/more.h", "#undef VALUE\n#define VALUE 4\n"),
    ):
        Path(name).write_text(text)
        assert assert_is_the_drivers(*flags) == BOTH
        assert compile_log().count("-emit-pch") == 2
    assert assert_is_the_drivers(*flags, command=in_parallel) == BOTH
    assert "-emit-pch" not in compile_log()
    assert all(Path(each).exists() for each in depfile.prerequisites(Path("k.d").read_text()))


@pytest.mark.parametrize("is_removed", [False, True])
def test_damaged_or_evicted_precompiled_file_is_made_again(empty_cache, is_removed):
    precompile(f"{HEADER}#define VALUE 1\n")
    assert assert_is_the_drivers() == BOTH
    for path in (Path(path) for _, _, path in Cache().files(MODULES)):
        content = path.read_bytes()
        path.write_bytes(content[:-99] + bytes([content[-99] ^ 1]) + content[-98:])
        if is_removed:
            path.unlink()
    assert assert_is_the_drivers() == BOTH
    assert compile_log().count("-emit-pch") == 2


def test_parallel_compiles_make_one_precompiled_file_for_each_pass(empty_cache):
    precompile(f"{HEADER}#define VALUE 1\n")

    def compile_one(number):
        words = ["-fsycl", "-include-pch", "all.pch", "-c", "k.cpp", "-o", f"{number}.o"]
        run("syclink-icpx", *words, env={"SYCLINK_LOG": Path("log").absolute()})
        return list(kernels_of(f"{number}.o"))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(compile_one, range(4))) == [["go(int*)::K"]] * 4
    assert (compile_log().count("-emit-pch"), compile_log().count("all.pch precompiled")) == (2, 8)


@pytest.mark.parametrize(
    "function", ["static int n = 5; inline int f() { return n++; }", "inline int f() { throw 1; }"]
)
def test_headers_function_that_no_kernel_may_call_is_still_an_error(function):
    precompile(f"{HEADER}{function}\n#define VALUE f()\n")
    assert_is_the_drivers(status=1)


@pytest.mark.parametrize("included", ["time.h", "ctime"])
def test_projects_header_with_a_standard_ones_name_keeps_its_errors(included):
    Path("include").mkdir()
    function = "static int n = 5; inline int f() { return n++; }"
    Path("include/time.h").write_text(f"#pragma once\n#include_next <time.h>\n{function}\n")
    precompile(f"#pragma once\n#include <{included}>\n{QUICK}#define VALUE f()\n")
    assert_is_the_drivers(f"-I{Path('include').absolute()}", status=1)


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize(
    ("header", "sides", "reason"),
    [
        (f"{HEADER}const char *name() {{ return __BASE_FILE__; }}\n", [], "has __BASE_FILE__"),
        (f"{HEADER}#warning look\n", ["device"], "warnings"),
        (f"#define _FILE_OFFSET_BITS 64\n#include <stdio.h>\n{QUICK}", ["host"], "macro"),
        (f"int early;\n{HEADER}", ["host"], "other code"),
    ],
    ids=["file's name", "warning", "macro", "code"],
)
def test_header_that_is_not_shown_to_be_safe_is_included_as_text(header, sides, reason):
    precompile(header)
    assert assert_is_the_drivers("-DVALUE=1") == sides
    assert reason in explained("-DVALUE=1")


@pytest.mark.every_compiler
def test_older_compiler_gets_the_text_and_the_rest_of_our_compile():
    precompile(HEADER)
    assert ("release of the compiler" in explained("-DVALUE=1")) == (o.release() < (2025, 3))
    assert "left to the driver" not in compile_log()


def test_compile_that_the_driver_runs_says_so():
    precompile(HEADER)
    assert "text of all.pch, because the driver runs" in explained("-DVALUE=1", "-save-temps")


def test_forced_header_of_the_precompiling_command_is_included_once():
    Path("forced.h").write_text("const int VALUE = 1;\n")
    precompile(HEADER)
    run("syclink-icpx", "-fsycl", "-include", "forced.h", "-c", "all.hpp")
    for flags in (["-include-pch", "all.hpp.pch"], ["-include", "forced.h", "-include", "all.hpp"]):
        run("syclink-icpx", "-fsycl", *flags, "-c", "k.cpp")


def test_header_is_neither_overwritten_nor_precompiled_by_a_query():
    Path("all.hpp").write_text(HEADER)
    message = run("syclink-icpx", "-fsycl", "-c", "all.hpp", "-o", "all.hpp", status=2).stderr
    assert "both an input and the output" in message
    for flag in ("-M", "-###"):
        theirs = run("icpx", "-fsycl", flag, "all.hpp", status=None)
        assert run("syclink-icpx", "-fsycl", flag, "all.hpp", status=None).stdout == theirs.stdout
    for words, said in (
        (["-c", "all.h"], "no such file"),
        (["-x", "c++-header"], "no input files"),
    ):
        assert said in run("syclink-icpx", "-fsycl", *words, status="failure").stderr
    assert [(e.name, e.read_text()) for e in Path().glob("all.*")] == [("all.hpp", HEADER)]


SYCL_HEADER = """#ifndef ALL_HPP
#define ALL_HPP
#include <cstdio>
#include <sycl/sycl.hpp>
inline constexpr sycl::specialization_id<int> factor(3);
inline void clear(sycl::queue &queue, double *p) {
  queue.single_task<class Clear>([=] { *p = 1; }).wait();
}
template <class T> class Add;
template <class T> void add(sycl::queue &queue, T *p) {
  queue.parallel_for<Add<T>>(1, [=](auto i) { p[i] += sycl::half(6); }).wait();
}
#endif
"""
SYCL_SOURCE = """#include "all.hpp"
int main() {
  sycl::queue queue;
  double *p = sycl::malloc_shared<double>(1, queue);
  clear(queue, p), add(queue, p);
  queue.submit([&](sycl::handler &handler) {
    handler.set_specialization_constant<factor>(6);
    handler.single_task([=](sycl::kernel_handler h) {
      *p *= h.get_specialization_constant<factor>();
    });
  }).wait();
  std::printf("%g\\n", *p);
}
"""


@pytest.mark.full
@pytest.mark.parametrize(
    ("flags", "more", "sides"),
    [
        (["-O2"], "", BOTH),
        ([f"-fsycl-targets={CPU},{JIT}", "-O0"], "", BOTH),
        (["-O2"], "// __DATE__", []),
    ],
)
def test_sycl_header_with_kernels_of_its_own(flags, more, sides):
    """Plain icpx takes such a header only from the source's own #include."""
    precompile(SYCL_HEADER + more, SYCL_SOURCE)
    assert assert_is_the_drivers(*flags, forced=[]) == sides
    link("k.o", options=["--strict"])
    assert output_of() == "42"


@pytest.mark.full
def test_sycl_header_for_other_vendors_and_with_a_device_global():
    variable = "sycl::ext::oneapi::experimental::device_global<int> calls;\n"
    kernel = "q.single_task([=] { *p = sycl::exp(*p) + calls; });"
    precompile(
        f"#include <sycl/sycl.hpp>\n{variable}", f"void go(sycl::queue &q, float *p) {{ {kernel} }}"
    )
    assert assert_is_the_drivers(f"-fsycl-targets={NVIDIA},{AMD}", *o.sdk_flags()) == BOTH
    assert compile_log().count("all.pch precompiled") == 3


def test_debug_build_has_the_same_bytes_whichever_compile_precompiled(empty_cache):
    precompile(f"{HEADER}inline {KERNEL}", "void call() { go(nullptr); }")
    objects = []
    for _ in range(2):
        ours("icpx", "-fsycl", "-g", "-DVALUE=1", "-include-pch", "all.pch", "-c", "k.cpp")
        assert precompiled_sides() == BOTH
        objects.append(Path("k.o").read_bytes())
        run("syclink", "cache", "clear")
    assert objects[0] == objects[1]


@pytest.mark.full
def test_capture_that_cannot_be_copied_is_still_an_error():
    source = "void go(sycl::queue &q, std::string s) { q.single_task([=] { (void)s; }); }"
    precompile("#include <sycl/sycl.hpp>\n", source)
    assert_is_the_drivers(status=1)
