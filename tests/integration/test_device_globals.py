"""A device global is one variable for a library, its consumers and their plugins."""

import re
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import ROOT, archive, inspect, link, output_of, plan, run, shared
from support.device_globals import source
from support.objects import AMD, CPU, JIT, NVIDIA
from support.projects import build, configure, copy_fixture
from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.images.symbols import image_symbols
from syclink.formats.images.table import read_images

REFUSED = "error[shared-device-state]"
KINDS = {
    "extern": "EXTERNAL_GLOBAL Global<TYPE> total{100};",
    "static": "static Global<TYPE> total{100};",
    "inline": "inline Global<TYPE> total{100};",
    "hidden": '__attribute__((visibility("hidden"))) Global<TYPE> total{100};',
}
STRICT = {"options": ["--strict"]}


def owner(kind="static", targets=JIT, *flags, value_type="int", step="x"):
    """Its variable starts at 100. The function and the kernel add to it."""
    text = f"""{KINDS[kind].replace("TYPE", value_type)}
    FUNCTION(add, total.get() += {step})
    FUNCTION(scale, 3 * x)
    C add_in_library() {{ return RUN(InLibrary, total.get() += 1); }}
    C read_in_library() {{ return READ(total); }}
    C write_in_library(int value) {{ return WRITE(total, value), 0; }}"""
    return source("owner", text, targets, *flags)


HOST_FUNCTIONS = "C add_in_library(); C read_in_library(); C write_in_library(int);"


def consumer(targets=JIT):
    """With one variable, it prints 115 21."""
    text = f"""DECLARE(add) {HOST_FUNCTIONS}
    C first() {{ RUN(One, add(x)); return add_in_library(); }}
    C second() {{ write_in_library(7); RUN(Two, add(x)); return read_in_library(); }}"""
    return source("consumer", text, targets)


@pytest.mark.quick_cases(2)
@pytest.mark.every_compiler
@pytest.mark.parametrize(("kind", "target"), [*((kind, JIT) for kind in KINDS), ("static", CPU)])
def test_library_and_consumer_use_one_variable(kind, target):
    o.needs((2025, 1))  # older runtimes ignore initial values
    link(o.main(), consumer(target), *shared("owner", owner(kind, target)), **STRICT)
    assert output_of() == "115 21"
    run("syclink", "check", "--strict", "app", "libowner.so")


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("kind", ["extern", "inline"])
def test_consumer_names_the_variable_itself(kind):
    named = "extern EXTERNAL_GLOBAL Global<int> total;"
    text = f"""{KINDS[kind].replace("TYPE", "int") if kind == "inline" else named}
    DECLARE(add) {HOST_FUNCTIONS}
    C first() {{ WRITE(total, 1); RUN(K, (total.get() *= 2, add(x))); return add_in_library(); }}
    C second() {{ return READ(total); }}"""
    link(o.main(), source("direct", text), *shared("owner", owner(kind)), **STRICT)
    assert output_of() == "17 17"


@pytest.mark.full
@pytest.mark.parametrize("kind", ["static", "hidden"])
@pytest.mark.parametrize("linking", ["copy", "runtime"])
def test_diamond_of_libraries(kind, linking):
    options = ["--strict", "--shared-linking", linking]
    bottom = shared("owner", owner(kind), options=options)
    sides = []
    for name in ("left", "right"):
        side = source(name, f"DECLARE(add) FUNCTION({name}, add(x))")
        sides += shared(name, side, *bottom, options=options)
    text = f"""DECLARE(left) DECLARE(right) DECLARE(add) {HOST_FUNCTIONS}
    C first() {{ return RUN(K, (left(1), right(10), add(1000))); }}
    C second() {{ return add_in_library(); }}"""
    link(o.main(), source("top", text), *sides, *bottom, options=options)
    assert output_of() == "1111 1112"


def test_library_stays_needed_for_its_variable_alone():
    library = shared(
        "owner",
        source("owner", "static Global<int> g{5};\n#if SIDE(1, 0)\nFUNCTION(get, g.get())\n#endif"),
    )
    user = source("user", "DECLARE(get) C first() { return RUN(K, get(x)); }")
    link(o.main(), user, "-Wl,--as-needed", *library, options=["--no-stale-guard"], driver="g++")
    assert output_of() == "5"


@pytest.mark.full
def test_prelinked_archive_shares_its_own_and_a_librarys_variable():
    run("syclink", "prelink", archive("owner.a", owner()), "-o", "pre.a")
    link(o.main(), consumer(), "pre.a", **STRICT)
    assert output_of() == "115 21"
    library = shared("owner", owner())
    run("syclink", "prelink", archive("user.a", consumer()), "-o", "pre.a", "--", *library[:2])
    link(o.main(), "pre.a", *library, **STRICT)
    assert output_of() == "115 21"


@pytest.mark.full
@pytest.mark.parametrize("use", ["add(x)", "total.get() += x"])
def test_variable_outlives_a_plugin(use):
    library = shared("owner", owner("inline"))
    start = "DECLARE(add)" if "add" in use else KINDS["inline"].replace("TYPE", "int")
    shared("plugin", source("plugin", f"{start} C work() {{ return RUN(K, {use}); }}"), *library)
    text = f"""{HOST_FUNCTIONS}
    C first() {{
      for (int round = 0; round < 2; ++round) {{
        void *plugin = dlopen("./libplugin.so", RTLD_NOW);
        ((int (*)())dlsym(plugin, "work"))();
        dlclose(plugin);
        add_in_library();
      }}
      return read_in_library();
    }}"""
    link(o.main(), source("loader", text), *library, "-ldl")
    assert output_of() == "130"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", [NVIDIA, AMD])
@pytest.mark.parametrize("kind", ["static", "extern"])
def test_gpu_image_keeps_the_variable_under_the_name_in_its_properties(kind, target):
    link(o.main(), consumer(target), *shared("owner", owner(kind, target)), **STRICT)
    (theirs,) = {v for i in read_images(elf.Elf(View.of_file("libowner.so"))) for v in i.variables}
    images = [image for image in read_images(elf.Elf(View.of_file("app"))) if image.kernels]
    assert images
    for image in images:
        (symbol,) = image.variable_symbols.values()
        assert list(image.variables) == [theirs]
        assert symbol in image_symbols(image).defined


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("value_type", ["long", "float"])
def test_another_type_trips_the_guard(value_type):
    user = source(
        "user",
        "extern EXTERNAL_GLOBAL Global<int> total; C first() { return RUN(K, total.get()); }",
    )
    link(o.main(), user, *shared("owner", owner("extern")))
    assert output_of() == "100"
    shared("owner", owner("extern", value_type=value_type))
    assert "__syclink_guard_total" in run("./app", status="failure").stderr


@pytest.mark.full
def test_patch_release_keeps_only_the_consumers_whose_variables_remain():
    library = shared("owner", owner("extern"))
    link(o.main(), consumer(), *library)
    link(o.main(), o.caller(targets=JIT), *library, output="stateless")
    patch = {"options": ["--compatible-with", shutil.copy("libowner.so", "old.so")]}
    shared("owner", owner("extern", step="2 * x"), **patch)
    assert output_of() == "115 21"
    for changed in (owner("extern", value_type="long"), owner("static")):
        flags = ["-shared", "-Wl,-soname,libowner.so", changed]
        message = link(*flags, output="libowner.so", quiet=False, **patch).stderr
        assert "their copies use total, which has another size or unique ID now" in message
        assert "__syclink_guard__Z3addi" in run("./app", status="failure").stderr
        assert output_of("./stateless") == "42"


@pytest.mark.parametrize("release", ["85aee96", "64eda94"])
def test_library_of_an_earlier_release_shares_its_variables(release):
    """It is stored/state.cpp."""
    shutil.copy(ROOT / f"tests/stored/interface-1/libstate-{release}.so", "libstate.so")
    link(o.main(), consumer(), "./libstate.so", "-Wl,-rpath,$ORIGIN", **STRICT)
    assert output_of() == "115 21"


def test_two_variables_with_one_id_are_refused():
    own = source("own", f"{KINDS['hidden'].replace('TYPE', 'int')} FUNCTION(other, total.get())")
    for theirs, mine in ((owner("extern"), own), (owner("static"), owner("static"))):
        library = shared("owner", theirs)
        through = shared("side", source("side", "DECLARE(add) FUNCTION(side, add(x))"), *library)
        user = source("user", "DECLARE(side) C first() { return RUN(K, side(x)); }")
        message = link(o.main(), user, mine, *through, status=1).stderr
        assert re.search(rf"{re.escape(REFUSED)}.* each have their own total", message)


SCOPED = "inline ImageScope<int> total;"


def scoped_user(name, targets=JIT, *flags):
    text = f"{SCOPED} C {name}() {{ return RUN(In_{name}, total.get() += x); }}"
    return source(name, text, targets, *flags)


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("linking", ["copy", "runtime"])
def test_image_scope_variable_is_never_copied_and_its_library_says_so(linking):
    options = ["--shared-linking", linking]
    text = """static ImageScope<int> count;
    FUNCTION(accumulate, count.get() += x) FUNCTION(scale, 3 * x)"""
    flags = ["-shared", source("counter", text)]
    message = link(*flags, output="libcounter.so", options=options, quiet=False).stderr
    assert re.findall(r"uncallable-export\]: .* call (\S+)", message) == ["accumulate(int)"]
    assert [each["name"] for each in inspect("libcounter.so")["uncallable"]] == ["accumulate(int)"]
    assert (
        "no consumer can use:\n    accumulate" in run("syclink", "inspect", "libcounter.so").stdout
    )
    inputs = [o.main(), "./libcounter.so"]
    message = link(o.caller("accumulate", JIT), *inputs, options=options, status=1).stderr
    assert f"{REFUSED}: count belongs to libcounter.so" in message
    link(o.caller(targets=JIT), *inputs, options=options)
    assert output_of() == "42"


@pytest.mark.full
def test_image_scope_variable_is_refused_wherever_it_would_be_doubled():
    one, two = scoped_user("first"), scoped_user("second")
    link(o.main(), one, two, "-fsycl-device-code-split=off", **STRICT)
    assert output_of() == "14 28"
    run("icpx", "-fsycl", "-shared", two, "-o", "libplain.so")
    run("syclink", "prelink", archive("two.a", two), "-o", "pre.a")
    no_rdc = ["-fno-sycl-rdc", "-DSYCL_EXTERNAL="]
    for inputs in (
        [one, scoped_user("second", CPU)],
        [scoped_user("first", CPU, *no_rdc), scoped_user("second", CPU, *no_rdc)],
        [one, *shared("two", two)],
        [*shared("one", one), *shared("two", two)],
        [one, *shared("bare", two, options=["--no-device-interface"])],
        [one, "./libplain.so"],
        [one, "-u", "second", "pre.a"],
    ):
        assert f"{REFUSED}: total would be doubled" in link(o.main(), *inputs, status=1).stderr
    assert "would be doubled" in run("syclink", "check", "libone.so", "libtwo.so", status=1).stderr
    both = f"{JIT},{CPU}"
    inputs = [scoped_user("first", both), scoped_user("second", both)]
    link(o.main(), *inputs, "-fsycl-device-code-split=off", **STRICT)
    assert output_of() == "14 28"


@pytest.mark.full
def test_state_behind_a_library_that_plain_icpx_linked_for_runtime_linking():
    o.needs((2025, 1))
    flags = ["-fsycl", "-fsycl-allow-device-image-dependencies"]
    run("icpx", *flags, "-shared", owner("extern"), "-o", "libowner.so")
    message = link(o.main(), consumer(), "./libowner.so", status=1).stderr
    assert "add(int) -> total" in message
    link(o.main(), o.caller(targets=JIT), "./libowner.so")
    assert output_of() == "42"


def test_rand_cannot_be_one_with_a_librarys():
    o.needs((2025, 1))
    text = """extern "C" SYCL_EXTERNAL int rand() noexcept;
    FUNCTION(draw, rand()) C second() { return RUN(S, rand()); }"""
    inputs = [o.main(), o.caller("draw", JIT), *shared("draw", source("draw", text))]
    assert plan(*inputs)["findings"] == []
    assert "the state of rand" in link(*inputs, "-fsycl-device-code-split=off", status=1).stderr


@pytest.mark.full
def test_fixture_counts_into_one_variable():
    """The build is for both targets, and the runtime then takes the ahead-of-time images."""
    flags = [f"-DSYCLINK_DEVICE_TARGETS={JIT};{CPU}", "-DCMAKE_BUILD_TYPE=Release"]
    configure(copy_fixture("device_state"), *flags)
    build()
    assert output_of("build/app") == "100 200 300"
    objects = {path.name.partition(".")[0]: path for path in Path("build").rglob("*.cpp.o")}
    only = {"options": ["--strict", "--device-targets", JIT]}
    core = shared("core", objects["core"], **only)
    link(objects["main"], *shared("physics", objects["physics"], *core, **only), *core, **only)
    assert inspect("app")["targets"] == [JIT]
    assert output_of() == "100 200 300"
