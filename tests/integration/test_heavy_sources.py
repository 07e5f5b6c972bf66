"""A heavy source is cut into units that stay the same under edits, and light ones are grouped."""

import re
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, link, output_of, plan
from support.objects import CPU, JIT

COUNT = 120
SHARED = "static __attribute__((noinline)) int large(int x) {\n%s  return x;\n}"


def heavy(target=CPU, edited=-1, inserted=False, callee=""):
    """first() sums some of many kernels, each with a literal and a type of its own."""
    numbers = [*range(7), *[999] * inserted, *range(7, COUNT)]
    lines = [
        f"class K{n}; int run{n}() {{ return on_device<K{n}>(1, [](int x) {{ "
        f'return {callee}("{n:03} "[x]) + {1000 * (n == edited)}; }}); }}'
        for n in numbers
    ]
    steps = "".join(f"  x = x * {2 * n + 3} ^ x >> {n % 13 + 1};\n" for n in range(3000))
    text = [SHARED % steps if callee else "", *lines]
    text.append('extern "C" int first() { return run10() + run50() + run119(); }')
    return o.from_text("heavy", "\n".join(text), target, "-O0" if not callee else "-O1")


def units_of(*inputs):
    return [[k["name"] for k in unit["kernels"]] for unit in plan(o.main(), *inputs)["units"]]


def built(*inputs, **keywords):
    summary = link(o.main(), *inputs, options=["--summary"], **keywords).stderr
    return int(re.search(r"(\d+) built", summary)[1])


def test_an_edit_rebuilds_one_piece_and_gives_a_cold_links_bytes(cache):
    pieces = units_of(heavy())
    assert sorted(name for piece in pieces for name in piece) == sorted(
        f"K{n}" for n in range(COUNT)
    )
    assert built(heavy()) == len(pieces) > 1
    assert output_of() == str(sum(b"151"))
    assert built(heavy(edited=50)) == 1
    assert output_of() == str(sum(b"151") + 1000)
    # This renumbers the literals and types of all later kernels.
    assert built(heavy(inserted=True)) == 1
    link(o.main(), heavy(inserted=True), output="cold", env={"SYCLINK_CACHE_DIR": "cold-cache"})
    assert Path("app").read_bytes() == Path("cold").read_bytes()


@pytest.mark.parametrize("split", ["per_source", "off"])
def test_split_modes_that_keep_a_source_whole(split):
    assert len(units_of(f"-fsycl-device-code-split={split}", heavy())) == 1


def test_code_for_the_jit_is_cut_into_a_few_pieces():
    assert 1 < len(units_of(heavy(JIT))) <= 8
    link(o.main(), heavy(JIT), options=["--strict"])
    assert output_of() == str(sum(b"151"))


@pytest.mark.full
def test_kernels_that_reach_one_large_function_do_not_multiply_it():
    assert len(units_of(heavy(callee="large"))) == 1


@pytest.mark.full
def test_wrappers_and_users_of_one_device_global_stay_together():
    text = """#include <utility>
    sycl::ext::oneapi::experimental::device_global<int> knob;
    template <int N> class Plain;
    template <int N> class Stateful;
    template <int... N> void all(sycl::queue &queue, int *p, std::integer_sequence<int, N...>) {
      (queue.parallel_for<Plain<N>>(sycl::range<1>(*p), [=](sycl::id<1> i) { p[i] = N; }), ...);
      (queue.single_task<Stateful<N>>([=] { *p = knob + N; }), ...);
    }
    void run(sycl::queue &q, int *p) { all(q, p, std::make_integer_sequence<int, 12>()); }"""
    pieces = units_of("-shared", o.from_text("mixed", text, "spir64_gen", SYCL_HEADERS=1))
    assert len(pieces) > 2
    assert sum(any("Stateful" in name for name in piece) for piece in pieces) == 1
    for piece in pieces:
        plain = [re.search(r"Plain<\d+>", name)[0] for name in piece if "Plain" in name]
        assert all(plain.count(name) == 2 for name in plain)


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(("target", "is_grouped"), [(JIT, True), (CPU, False)])
def test_part_of_an_archive_is_grouped_only_where_reuse_would_not_pay(target, is_grouped):
    members = [o.first(target, ENTRY=f"entry{n}", KERNEL=f"K{n}") for n in range(11)]
    wanted = [f"-Wl,-u,entry{n}" for n in range(10)]
    assert len(units_of(*wanted, archive("lib.a", *members))) == (1 if is_grouped else 10)
