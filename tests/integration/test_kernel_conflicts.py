"""Two kernels of one name stop a link, and one kernel that is built in two ways does not.

tests/unit/plan/ has the rules. These tests show that real bitcode gives the right fingerprints.
"""

import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import ROOT, link, output_of, plan, run, shared
from support.compiles import QUICK, compile_text
from support.objects import AMD, CPU, JIT, NVIDIA
from support.tiers import full

CONFLICT = "error[kernel-name-conflict]"
NO_RDC = "-fno-sycl-rdc"


@pytest.fixture
def namesakes():
    return o.first(JIT, KERNEL="Same"), o.second(JIT, KERNEL="Same")


@pytest.mark.every_compiler
def test_one_name_with_two_bodies(namesakes):
    one, other = namesakes
    message = link(o.main(), one, other, status=1).stderr
    assert f"{CONFLICT}: kernel Same has different bodies in {one} and {other}" in message
    link(o.main(), one, other, options=["--allow=kernel-name-conflict:Same"])


@pytest.mark.parametrize("options", [full([]), ["--no-device-interface"]])
def test_one_name_in_two_libraries(namesakes, options):
    libraries = [*shared("one", namesakes[0]), *shared("other", namesakes[1], options=options)]
    for driver in ("icpx -fsycl", "g++"):
        message = link(o.main(), *libraries, driver=driver, status=1).stderr
        assert "kernel Same has different bodies in libone.so and libother.so" in message


@pytest.mark.full
def test_one_name_with_two_bodies_in_a_merged_object(namesakes):
    run("ld", "-r", *namesakes, "-o", "both.o")
    assert CONFLICT in link(o.main(), "both.o", status=1).stderr


def test_same_template_in_a_library_and_a_program_is_fine():
    theirs = o.compiled("templated.cpp", JIT, "-O2", ENTRY="second", INPUT=2)
    ours = o.compiled("templated.cpp", JIT, "-O2", ENTRY="first", INPUT=1)
    link(o.main(), ours, *shared("add", theirs), options=["--strict"])
    assert output_of() == "6 7"


TEMPLATES = f"""{QUICK}
struct Bulk {{ double numbers[3]; char letter; }};
template <class T> struct Loop {{
  T *p; int count, unused; Bulk bulk;
  void operator()() const {{
    for (int i = 0; i < count; ++i) p[i] = p[i] / (p[i + 1] + 3) * p[2] + bulk.letter;
  }}
}};
template <class T> struct Root {{ T *p; void operator()() const {{ *p = __builtin_sqrtf(*p); }} }};
template <class T> struct Third {{ T *p; void operator()() const {{ *p = *p / 3 * p[1] + 1; }} }};
#define STEP(i) x = x * x / (x + i) + p[i]; if (x > i) p[i + 1] = x;
#define STEPS(i) STEP(i) STEP(i + 1) STEP(i + 2) STEP(i + 3) STEP(i + 4) STEP(i + 5) STEP(i + 6)
inline float large(float x, float *p) {{ STEPS(1) STEPS(10) STEPS(20) STEPS(30) return x; }}
static float own(float x, float *p) {{ STEPS(2) STEPS(11) STEPS(21) STEPS(31) return x; }}
inline void call_helpers(float *p) {{
  unnamed([=] {{ *p = large(1, p); }});
  unnamed([=] {{ *p = own(1, p); }});
}}
void ENTRY(float *p, int *q) {{
  unnamed(Loop<float>{{p}}), unnamed(Loop<int>{{q}}), unnamed(Root<float>{{p}});
  unnamed(Third<float>{{p}}), call_helpers(p);
#ifdef MORE_CALLERS
  entry<class More>([=] {{ *p = large(p[2], p) + large(p[3], p) + own(p[4], p) + own(p[5], p); }});
#endif
}}
"""
OTHER_WAYS = """
-O0 -O1 -O3 -Os -g -DMORE_CALLERS -ffast-math -ffp-contract=off -fp-model=precise -fwrapv
-foffload-fp32-prec-div -foffload-fp32-prec-sqrt -ffp-accuracy=high -fimf-precision=high
-fno-builtin -fno-inline -fno-strict-aliasing -fno-unroll-loops -fstack-protector-all
-fno-sycl-dead-args-optimization -fno-sycl-early-optimizations -fsycl-instrument-device-code
-fsycl-default-sub-group-size=16 -fvisibility=hidden -fno-discard-value-names
""".split()
FEW_WAYS = ["-DMORE_CALLERS", "-foffload-fp32-prec-div", "-fno-inline", "-fwrapv", "-Os"]


@pytest.mark.parametrize(
    ("target", "ways"),
    [(JIT, FEW_WAYS), full(JIT, OTHER_WAYS), full(NVIDIA, FEW_WAYS), full(AMD, FEW_WAYS)],
    ids=["few", "all", "nvidia", "amd"],
)
def test_one_kernel_built_in_many_ways_is_no_conflict(target, ways):
    flags = [f"-fsycl-targets={target}", *o.sdk_flags(), "-O2"]
    Path("templates.hpp").write_text(TEMPLATES)
    for how in ({}, {"env": {"SYCLINK_DISABLE": 1}}):
        objects = [
            compile_text(f"way{n}", '#include "templates.hpp"', *flags, way, f"-DENTRY=e{n}", **how)
            for n, way in enumerate(["-O2", *ways])
        ]
        assert [f["message"] for f in plan("-shared", *objects, status=None)["findings"]] == []


def named_fill(name, captures, value, *flags, targets=JIT):
    text = f"{QUICK}\nclass Fill;\nvoid {name}(float *p, {captures}) {{\n"
    return o.from_text(name, f"{text}entry<Fill>([=] {{ *p = {value}; }}); }}", targets, *flags)


def test_arguments_are_compared_where_bodies_cannot_be():
    one = named_fill("one", "int a", "a", "-O2")
    link("-shared", one, named_fill("two", "int a", "a", "-O0"))
    for other in (
        named_fill("two", "float a", "a", "-O0"),
        named_fill("two", "int a, int b", "a + b", "-O3"),
        named_fill("two", "float a", "a", "-O2", targets=CPU),
    ):
        message = link("-shared", one, other, status=1).stderr
    assert "Fill has different arguments" in message


def step(entry, expression):
    body = f"on_device<class Step>(8, [](int x) {{ return {expression}; }})"
    return f'class Step;\nextern "C" int {entry}() {{ return {body}; }}'


# A loop this long is past what a trial run follows, so only the compile's record tells.
LONG = "({{ for (int i = 0; i < 999 * x; ++i) x = x * {} % 1001; x; }})"


@pytest.mark.every_compiler
@pytest.mark.parametrize("level", ["-O2", full("-O0")])
def test_one_name_for_two_function_objects_conflicts_unless_their_code_is_the_same(level):
    one = compile_text("one", step("first", LONG.format(3)), level)
    link(o.main(), one, compile_text("same", step("second", LONG.format(3)), level))
    first, second = output_of().split()
    assert first == second
    other = compile_text("other", step("second", LONG.format(5)), "-O1")
    message = link(o.main(), one, other, status=1).stderr
    assert f"{CONFLICT}: kernel Step has different bodies" in message
    assert "defined at launch.hpp:" in message


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize(("one", "other"), [("x + 1", "x / 2"), ("x * 3", "x * 5"), ("x", "7")])
def test_small_kernels_that_plain_icpx_compiled_conflict_if_their_results_differ(one, other):
    inputs = o.from_text("one", step("first", one)), o.from_text("two", step("second", other))
    assert "Step has different bodies" in link(o.main(), *inputs, status=1).stderr


@pytest.mark.full
@pytest.mark.every_compiler
def test_large_kernels_that_plain_icpx_compiled_conflict_unless_they_have_one_function_object():
    def compiled(name, text, *flags):
        return o.from_text(name, text, JIT, "-DSYCL_HEADERS", "-fPIC", *flags)

    one = compiled("one", step("first", LONG.format(3)), "-O2")
    other = compiled("other", step("second", LONG.format(5)), "-O2")
    for inputs in ([one, other], [one, *shared("other", other)]):
        assert "Step has different bodies" in link(o.main(), *inputs, status=1).stderr
    inline = step("run", LONG.format(3)).replace('extern "C"', "inline")
    using = compiled("using", f"{inline}int use() {{ return run(); }}", "-O2")
    unused = compiled("unused", inline + step("first", "x").replace("Step", "Own"), "-O0")
    link("-shared", using, unused, options=["--strict"])


CHECKED = """
extern "C" SYCL_EXTERNAL void __assert_fail(const char *, const char *, unsigned, const char *);
template <class T> class Twice;
template <class T> int twice(T value) {
  return on_device<Twice<T>>(value, [](int x) {
#ifndef NDEBUG
    if (x < 0) __assert_fail("x >= 0", __FILE__, __LINE__, "twice");
#endif
    return 2 * x;
  });
}"""


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize("by_syclink", [True, False])
@pytest.mark.parametrize(
    ("path", "flags"), [("../include/k.hpp", []), ("k.hpp", ["-DNDEBUG"]), ("k.hpp", ["-O0", "-g"])]
)
def test_headers_kernel_is_one_kernel_whatever_its_path_and_flags(path, flags, by_syclink):
    Path("include").mkdir()
    Path("include/k.hpp").write_text(CHECKED)
    how = {} if by_syclink else {"env": {"SYCLINK_DISABLE": 1}}
    text = '#include "{}"\nextern "C" int {}() {{ return twice({}); }}'
    one = compile_text("one", text.format("k.hpp", "first", 1), "-Iinclude", **how)
    two = compile_text("sub/two", text.format(path, "second", 2), "-Iinclude", *flags, **how)
    link(o.main(), one, two, options=["--strict"])
    assert output_of() == "2 4"


def repeating(name, factor, more):
    """A source that has the inline function `launch` in its own text."""
    body = f"[=] {{ int x = helper(*p); *p = {LONG.format(factor)}; }}"
    launch = f"class K; inline void launch(int *p) {{ entry<K>({body}); }}"
    text = f"{QUICK}{more}\n{launch}\nvoid {name}(int *p) {{ launch(p); }}"
    return compile_text(name, text)


def test_inline_definition_that_two_sources_repeat_is_one_kernel_unless_its_text_differs():
    declared = "SYCL_EXTERNAL int helper(int);"
    one = repeating("one", 3, "\nSYCL_EXTERNAL int helper(int x) { return x + 1; }")
    link("-shared", one, repeating("same", 3, declared), options=["--strict"])
    message = link("-shared", one, repeating("other", 5, declared), status=1).stderr
    assert "kernel K has different bodies" in message


def test_stored_record_of_function_objects():
    """The sample is step("first", LONG.format(3)) as one.cpp."""
    o.needs((2025, 3))
    other = compile_text("other", step("second", LONG.format(5)))
    stored = ROOT / "tests/stored/function-objects-1.o"
    assert "Step has different bodies" in link(o.main(), stored, other, status=1).stderr


def file_local(name, value, targets=JIT, *flags):
    text = f"""namespace {{ class Local; }}
    extern "C" int {name}() {{ return on_device<Local>(14, [](int x) {{
      return x + {value};
    }}); }}"""
    return o.from_text(name, text, targets, *flags)


def assert_file_local_conflict(*inputs):
    message = link(o.main(), *inputs, status=1).stderr
    assert f"{CONFLICT}: " in message
    assert "compile with `syclink compile`" in message


def test_file_local_kernels_conflict_unless_they_are_the_same_code():
    one = file_local("first", 1)
    link(o.main(), one, file_local("second", 1), options=["--strict"])
    assert output_of() == "15 15"
    assert_file_local_conflict(one, file_local("second", 2))


@pytest.mark.full
def test_file_local_kernels_conflict_however_they_are_built():
    one = file_local("first", 1)
    run("icpx", "-fsycl", "-shared", file_local("second", 2), "-o", "libplain.so")
    for inputs in (
        [one, file_local("second", 2, JIT, "-O0")],
        [one, file_local("second", 2, CPU)],
        [file_local("first", 1, CPU, NO_RDC), file_local("second", 2, CPU, NO_RDC)],
        [one, *shared("two", file_local("second", 2, JIT, "-g"))],
        [one, "./libplain.so"],
    ):
        assert_file_local_conflict(*inputs)


@pytest.mark.full
def test_check_compares_the_files_that_may_meet(namesakes):
    for name, kernel in zip(("one", "other"), namesakes, strict=True):
        link("-shared", kernel, output=f"{name}.so")
        link("-u", "first", "-Wl,--unresolved-symbols=ignore-all", o.main(), kernel, output=name)
    link("-shared", o.second(JIT, KERNEL="Same", VALUE=11), output="same.so")
    for number in (1, 2):
        run("icpx", "-fsycl", "-shared", file_local("first", number), "-o", f"plain{number}.so")
    run("strip", "one")
    for files in (["one.so", "other.so"], ["one", "other.so"], ["plain1.so", "plain2.so"]):
        assert CONFLICT in run("syclink", "check", *files, status=1).stderr
    Path("next").mkdir()
    later = shutil.copy("other.so", "next/one.so")
    for files in (["one", "one.so", "same.so"], ["one", "other"], ["one.so", later]):
        run("syclink", "check", *files)


@pytest.mark.full
def test_inline_kernel_after_an_optnone_function_is_no_conflict():
    """icpx then leaves the fast-math attributes off the kernel's lambda."""
    kernel = "inline int twin() { return on_device<class Twin>(1, [](int x) { return x; }); }"
    before = """
        template <int> SYCL_EXTERNAL __attribute__((optnone, noinline)) void slow() {}
        template void slow<1>();"""
    texts = [f"class Twin;\n{kernel}\nint use{n}() {{ return twin(); }}" for n in (0, 1)]
    objects = [
        o.from_text("a", texts[0], JIT, "-O0"),
        o.from_text("b", before + texts[1], JIT, "-O0"),
    ]
    link("-shared", *objects, options=["--strict"])


def test_stored_kernel_record():
    """It is a program of constant.cpp, whose kernel Same gives 11."""
    o.needs((2025, 3))
    for value, status in ((11, 0), (12, 1)):
        link("-shared", o.second(JIT, KERNEL="Same", VALUE=value), output="plugin.so")
        files = ROOT / "tests/stored/record-1", "plugin.so"
        message = run("syclink", "check", "--strict", *files, status=status).stderr
    assert "note[not-checked]: kernel Same is in both" in message
