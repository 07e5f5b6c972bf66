"""A device call gets the definition that the host linker gives the same call.

tests/unit/plan/ has the rules. These tests show that real files give the planner the right facts.
"""

import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import ROOT, archive, inspect, link, output_of, plan, run, shared
from support.objects import CPU, JIT
from support.tiers import full

pytestmark = pytest.mark.every_compiler
SPLITS = ["auto", *(full(split) for split in ("off", "per_source", "per_kernel"))]
HIDDEN, WEAK = '__attribute__((visibility("hidden")))', "__attribute__((weak))"
STORED = ROOT / "tests/stored/interface-1"
OUTER = (STORED / "outer.cpp").read_text()


def only(target):
    return ["--device-targets", target]


def scale(factor, *flags, **macros):
    return o.function("scale", f"{factor}*x", JIT, *flags, HOST=-factor, **macros)


def host_caller():
    """second() returns what the host's scale does."""
    text = 'int scale(int); extern "C" int second() { return scale(0); }'
    return o.from_text("host", text, None)


def hiding_library(how, **macros):
    """libA.so, with a scale() of 5 that it does not export."""
    if how == "attribute":
        return shared("A", scale(5, LINKAGE=HIDDEN, **macros))
    if how == "flag":
        return shared("A", scale(5, "-fvisibility=hidden", **macros))
    if how == "script":
        Path("exports.map").write_text("{ local: *; };")
        return shared("A", scale(5, **macros), "-Wl,--version-script=exports.map")
    whole = [
        "-Wl,--whole-archive",
        archive("libin.a", scale(5, **macros)),
        "-Wl,--no-whole-archive",
    ]
    return shared("A", *whole, "-Wl,--exclude-libs,libother.a:libin.a")


@pytest.mark.parametrize("how", ["script", *map(full, ["attribute", "flag", "exclude-libs"])])
@pytest.mark.parametrize("macros", [{"DEVICE_ONLY": 1}, full({})], ids=["device only", "host too"])
def test_hidden_function_loses_to_a_visible_one_and_else_serves_with_a_warning(how, macros):
    hiding = hiding_library(how, **macros)
    run("strip", "libA.so")
    link(o.main(), o.caller(), host_caller(), *hiding, *shared("B", scale(3)), options=only(JIT))
    assert output_of() == "42 -3"
    member = archive("libB.a", scale(3, DEVICE_ONLY=1))
    link(o.main(), o.device_only_caller(), *hiding, member, options=only(JIT))
    assert output_of() == "42"
    result = link(o.main(), o.device_only_caller(), *hiding, options=only(CPU), quiet=False)
    assert "warning[hidden-device-function]: scale(int) is taken from libA.so" in result.stderr
    assert output_of() == "70"


@pytest.mark.full
def test_hidden_functions_can_be_left_out_of_the_interface():
    Path("exports.map").write_text("{ global: _Z5outeri; local: *; };")
    library = [o.from_text("outer", OUTER), "-Wl,--version-script=exports.map"]
    outer = shared("outer", *library, options=["--no-hidden-exports"])
    assert [each["name"] for each in inspect("libouter.so")["exports"]] == ["outer(int)"]
    link(o.main(), o.caller("outer", JIT), *outer)
    assert output_of() == "71"
    message = link(o.main(), o.device_only_caller(), *outer, options=only(JIT), status=1).stderr
    assert "error[undefined-device-symbol]: scale(int)" in message


def stored(name, *strip):
    shutil.copyfile(STORED / f"lib{name}.so", f"lib{name}.so")
    if strip:
        run(*strip, f"lib{name}.so")
    return ["-L.", f"-l{name}", "-Wl,-rpath,$ORIGIN"]


@pytest.mark.parametrize(
    "library", [full(["hidden"]), ["scripted"], full(["scripted", "strip"])], ids=" ".join
)
def test_library_from_the_first_release_hides_its_function_too(library):
    o.needs((2025, 3))
    visible = shared("B", scale(3))
    link(o.main(), o.device_only_caller(), *stored(*library), *visible, options=only(JIT))
    assert output_of() == "42"


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("release", ["this", full("first")])
def test_library_keeps_its_own_callee(split, release):
    if release == "first":
        o.needs((2025, 3))
    outer = shared("outer", o.from_text("outer", OUTER)) if release == "this" else stored("open")
    own = "SYCL_EXTERNAL __attribute__((noinline)) int scale(int x) { return SIDE(3 * x, -3); }"
    second = o.returning("scale(x)", own, entry="second")
    link(f"-fsycl-device-code-split={split}", o.main(), o.caller("outer", JIT), second, *outer)
    assert output_of() == "71 42"


@pytest.mark.full
@pytest.mark.parametrize("split", SPLITS)
def test_device_only_symbol_is_bound_once_for_all_callers(split):
    five, three = (archive(f"lib{n}.a", scale(n, DEVICE_ONLY=1)) for n in (5, 3))
    later = o.caller("scale", JIT, ENTRY="second", KERNEL="Later", DEVICE_ONLY=1)
    inputs = [o.main(), o.device_only_caller(), five, later, three]
    link(f"-fsycl-device-code-split={split}", *inputs, options=only(JIT))
    assert output_of() == "70 70"


def test_library_that_as_needed_drops_does_not_serve():
    early, late = shared("three", scale(3)), shared("five", scale(5))
    inputs = ["-Wl,--as-needed", o.main(), *early, o.caller(), host_caller(), *late]
    for linker, expected in (("bfd", "70 -5"), ("gold", "42 -3")):
        link(f"-fuse-ld={linker}", *inputs, options=only(JIT), driver="g++")
        assert output_of() == expected


def test_among_weak_definitions_the_first_that_the_linker_loads_wins():
    """The archive lists `late` first, but the linker finds a need for it only on a second pass."""
    define = f"SYCL_EXTERNAL {WEAK} int scale(int x) {{ return SIDE(N * x, -N); }}\n"
    late = o.from_text("late", define + "void late() {}", N=5)
    early = o.from_text("early", define + "void late(); void early() { late(); }", N=3)
    link(
        o.main(),
        o.caller(),
        host_caller(),
        "-Wl,-u,_Z5earlyv",
        archive("lib.a", late, early),
        options=only(JIT),
    )
    host, device = (int(word) for word in output_of().split()[::-1])
    assert device == -14 * host


@pytest.mark.full
@pytest.mark.parametrize(("linker", "expected"), [("bfd", "70"), ("mold", "42")])
def test_only_mold_takes_a_member_to_replace_a_weak_definition(linker, expected):
    weak, strong = scale(5, LINKAGE=WEAK, DEVICE_ONLY=1), scale(3, DEVICE_ONLY=1)
    inputs = [o.main(), o.device_only_caller(), weak, archive("lib.a", strong)]
    link(f"-fuse-ld={linker}", *inputs, options=only(JIT), driver="g++")
    assert output_of() == expected


@pytest.mark.full
def test_weak_reference_takes_no_member():
    weak = o.returning("scale(x)", f"SYCL_EXTERNAL {WEAK} int scale(int);")
    document = plan(o.main(), weak, archive("lib.a", scale(3)))
    assert [unit["inputs"] for unit in document["units"]] == [[str(weak)]]


def test_function_without_sycl_external_is_still_stronger_than_a_weak_one():
    plain = "__attribute__((noinline)) int scale(int x) { return SIDE(3 * x, -3); }"
    second = o.returning("scale(x)", plain, entry="second")
    link(o.main(), o.caller(), scale(5, LINKAGE=WEAK), second, options=only(JIT))
    assert output_of() == "42 42"


@pytest.mark.full
def test_runtime_is_not_left_to_choose_between_libraries():
    o.needs((2025, 1))
    runtime = ["--shared-linking=runtime", *only(JIT)]
    libraries = [w for n in (5, 3) for w in shared(f"scale{n}", scale(n), options=runtime)]
    inputs = [o.main(), o.caller(SYCL_HEADERS=1), "-Wl,--no-as-needed", *libraries]
    assert [call["linking"] for call in plan(*inputs, options=runtime)["calls"]] == ["copy"]
    link(*inputs, options=runtime)
    assert output_of() == "70"


CLASSES = """
struct Meter {
  SYCL_EXTERNAL Meter(int, int *);
  SYCL_EXTERNAL ~Meter();
  int length, *result;
};
extern "C" SYCL_EXTERNAL int nickname(int);
"""
DEFINITIONS = """
Meter::Meter(int x, int *result) : length(SIDE(3 * x, -1)), result(result) {}
Meter::~Meter() { *result = SIDE(length + 100, -1); }
extern "C" SYCL_EXTERNAL int proper(int x) { return SIDE(x + 1000, -1); }
extern "C" SYCL_EXTERNAL int nickname(int) __attribute__((alias("proper")));
"""


@pytest.mark.parametrize("target", [JIT, full(CPU)])
@pytest.mark.parametrize(
    "form", ["library", *map(full, ["object", "archive", "prelinked", "runtime"])]
)
def test_aliases(target, form):
    expression = "({ int result; Meter(x, &result); nickname(result); })"
    user = o.returning(expression, CLASSES, target, "-O2")
    inputs = [o.from_text("meter", CLASSES + DEFINITIONS, target, "-O2")]
    options = ["--strict", *only(target), *["--shared-linking=runtime"] * (form == "runtime")]
    if form in ("archive", "prelinked"):
        inputs = [archive("lib.a", *inputs)]
    if form == "prelinked":
        run("syclink", "prelink", *inputs, "-o", "prelinked.a")
        inputs = ["prelinked.a"]
    if form in ("library", "runtime"):
        inputs = shared("meter", *inputs, options=options)
    link(o.main(), user, *inputs, options=options)
    run("syclink", "check", "--strict", "app")
    assert output_of() == "1142"


@pytest.mark.full
def test_constant_table_in_a_library():
    table = """extern const int table[2] = {SIDE(1, -1), SIDE(2, -2)};
    SYCL_EXTERNAL int at(int x) { return table[x]; }"""
    user = o.returning("table[x & 1]", "extern const int table[2];")
    link(o.main(), user, *shared("table", o.from_text("table", table)))
    assert output_of() == "1"
