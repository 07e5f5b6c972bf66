"""With our compile flags, a source's private device names are the same in every compile."""

import re
from pathlib import Path

import pytest
from support import objects as o
from support.commands import link, output_of, run
from support.objects import CPU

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


def compile_to(name, value, *flags):
    """Every version has the same command and paths, so only its content tells it apart."""
    macros = {"SET": f"set{value}", "GET": f"get{value}", "KERNEL": f"K{value}", "VALUE": value}
    Path("k.cpp").write_text("".join(f"#define {k} {v}\n" for k, v in macros.items()) + SOURCE)
    ours = run("syclink", "flags", "--compile", "--device-targets", CPU).stdout.split()
    run("icpx", *ours, *flags, "-c", "k.cpp", "-o", "k.o")
    Path("k.o").rename(name)
    return set(re.findall(rb"uid[0-9a-f]{16}", Path(name).read_bytes()))


@pytest.mark.every_compiler
def test_a_recompile_hits_the_cache_and_two_sources_share_no_name(cache):
    inputs = [o.main(), o.from_text("both", MAIN, None), "two.o", "five.o"]
    two, five = compile_to("two.o", 2, "-O2"), compile_to("five.o", 5, "-O2")
    assert len(two) == len(five) == 1
    assert two != five
    link(*inputs, quiet=False)
    assert output_of() == "630"
    assert compile_to("two.o", 2, "-O2") == two
    assert " 0 built" in link(*inputs, options=["--summary"]).stderr
    assert output_of() == "630"
