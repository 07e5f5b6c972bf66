"""With `syclink compile` or our flags, private device names are the same in every compile."""

import re
from pathlib import Path

import pytest
from support import objects as o
from support.commands import link, output_of, run, shared
from support.compiles import compile_text
from support.objects import CPU
from syclink.formats.files import View
from syclink.formats.objects import bundles
from syclink.summary.workers import summarize_bitcode

SOURCE = """#include <sycl/sycl.hpp>
constexpr sycl::specialization_id<int> gain{1};
static sycl::ext::oneapi::experimental::device_global<int> knob;
inline sycl::queue &the_queue() { static sycl::queue queue; return queue; }

extern "C" void SET() { const int value = VALUE; the_queue().copy(&value, knob).wait(); }
extern "C" int GET() {
  sycl::queue &queue = the_queue();
  int *cell = sycl::malloc_shared<int>(1, queue);
  queue.submit([&](sycl::handler &handler) {
    handler.set_specialization_constant<gain>(VALUE + 1);
    handler.single_task<class KERNEL>([=](sycl::kernel_handler kernel) {
      *cell = kernel.get_specialization_constant<gain>() * knob;
    });
  }).wait();
  return *cell;
}
"""
MAIN = """extern "C" { void set2(), set5(); int get2(), get5(); }
extern "C" int first() { set2(); set5(); return 100 * get2() + get5(); }"""


def write_source(name, value):
    macros = {"SET": f"set{value}", "GET": f"get{value}", "KERNEL": f"K{value}", "VALUE": value}
    Path(name).write_text("".join(f"#define {k} {v}\n" for k, v in macros.items()) + SOURCE)


def our_flags():
    return run("syclink", "flags", "--compile", "--device-targets", CPU).stdout.split()


def prefixes_in(name):
    return set(re.findall(rb"uid[0-9a-f]{16}", Path(name).read_bytes()))


def compile_to(name, value, *flags, launcher=("syclink", "compile", "--")):
    write_source("k.cpp", value)
    run(*launcher, "icpx", *our_flags(), *flags, "-c", "k.cpp", "-o", name)
    return prefixes_in(name)


@pytest.mark.full
@pytest.mark.every_compiler
def test_a_recompile_hits_the_cache_and_two_sources_share_no_name(cache):
    inputs = [o.main(), o.from_text("both", MAIN, None), "two.o", "five.o"]
    two, five = compile_to("two.o", 2, "-O2"), compile_to("five.o", 5, "-O2")
    assert len(two) == len(five) == 1
    assert two != five
    link(*inputs, quiet=False)
    assert output_of() == "630"
    assert compile_to("two.o", 2, "-O2", launcher=()) == two  # the flags alone do the same
    assert " 0 built" in link(*inputs, options=["--summary"]).stderr
    assert output_of() == "630"


@pytest.mark.full
def test_fat_lto_object_keeps_one_prefix_for_host_and_device():
    flags = ["-O2", "-flto", "-ffat-lto-objects"]
    compile_to("two.o", 2, *flags, launcher=())
    main = o.from_text(
        "one",
        'extern "C" { void set2(); int get2(); int first() { set2(); return get2(); } }',
        None,
    )
    link(o.main(), main, "two.o", *flags, options=["--strict"])
    assert output_of() == "6"


def test_sources_of_one_command_share_no_prefix():
    """Their device code defines the same names, so only the source can tell them apart."""
    text = """#ifdef __SYCL_DEVICE_ONLY__
    static int knob;
    __attribute__((sycl_device)) auto id() { return __builtin_sycl_unique_stable_id(knob); }
    #endif"""
    prefixes = set()
    for name in ("a.cpp", "a-b.cpp"):
        Path(name).write_text(text)
    for _ in range(2):
        run("icpx", "-fsycl", our_flags()[-1], "-c", "a.cpp", "a-b.cpp")
        prefixes |= {prefix_of("a.o"), prefix_of("a-b.o")}
    assert len(prefixes) == 2


def with_variable(name, variable, value):
    """Compile a source whose prefix is given, and that has a `static` device global."""
    text = f"""#include "device_global.hpp"
    static Global<int> {variable};
    int {name}() {{ return on_device<class K{name}>(1, [](int) {{ return {variable}.get(); }}); }}
    int value_{name} = {value};"""
    prefix = ["-Xclang", "-fsycl-unique-prefix=uid0123456789abcdef"]
    return compile_text(name, f"class K{name};\n{text}", "-std=c++20", *prefix)


def test_only_private_names_that_collide_stop_a_link_or_a_check():
    expected = "error[duplicate-unique-prefix]"
    one, same, other = (with_variable(*each) for each in zip("abc", "xxy", "123", strict=True))
    link("-shared", one, other, options=["--strict"])
    assert expected in link("-shared", one, same, status=1).stderr
    assert expected in link("-shared", one, *shared("b", same), status=1).stderr
    run("ld", "-r", one, same, "-o", "both.o")
    assert expected in link("-shared", "both.o", status=1).stderr
    shared("a", one), shared("c", other)
    assert expected in run("syclink", "check", "liba.so", "libb.so", status=1).stderr
    run("syclink", "check", "--strict", "liba.so", "libc.so")


def prefix_of(name):
    (module,) = bundles.read_object(View.of_file(name)).bundles
    (prefix,) = summarize_bitcode(module.code).prefixes
    return prefix
