"""Digests and mentions of real compilers' bitcode, with llvmlite as the oracle."""

import functools

import pytest
from support import objects
from support.bitcode import changed, read_code, view_of
from support.objects import AMD, JIT, NVIDIA
from support.textual_ir import describe_symbols
from support.tiers import full
from syclink.formats.files import View
from syclink.formats.llvm import edit
from syclink.formats.llvm.table import read_table
from syclink.formats.objects import bundles

BUILDS = [
    (target, flags) for target in (JIT, NVIDIA, AMD) for flags in ("-O0", "-O2", "-O0 -g", "-O2 -g")
]
REAL = {
    "caller": lambda: objects.caller(targets=objects.EVERY),
    "headers": objects.real_caller,
    "features": lambda: objects.compiled("features.cpp", JIT, "-O0", "-g", PART=2),
    "gpus": lambda: objects.compiled("features.cpp", f"{NVIDIA},{AMD}", "-DNDEBUG", PART=2),
    "doubles": lambda: objects.compiled("doubles.cpp", "intel_gpu_tgllp"),
    "virtuals": lambda: objects.compiled("virtuals.cpp", PART=1),
    "esimd": lambda: objects.compiled("esimd.cpp"),
    "oldest": lambda: objects.compiled("bitcode_symbols.cpp", JIT, "-O0", "-g", version="2024.2.1"),
}
QUICK = ("caller", "headers", "doubles", "virtuals")  # other quick tests compile these too
each_build = pytest.mark.parametrize("build", BUILDS, ids=" ".join)


def modules_of(path):
    return [bundle.code for bundle in bundles.read_object(View.of_file(str(path))).bundles]


@functools.cache
def quick(build, **macros):
    target, flags = build
    return modules_of(objects.compiled("bitcode_symbols.cpp", target, *flags.split(), **macros))[0]


def named(names):
    """llvmlite renames and replaces old intrinsics as it reads."""
    return {name for name in names if not name.startswith("llvm.")}


def assert_agrees_with_llvmlite(*views):
    texts = {}
    for view in views:
        code, described = read_code(view), describe_symbols(view)
        assert "Intel" in code.producer
        assert all(body.exact for body in code.bodies.values())
        for name in named(described):
            ours, theirs = code.bodies[name], described[name]
            assert named(ours.mentions) == named(theirs.mentions), name
            if set(ours.mentions) == theirs.mentions:
                assert ours.instructions == theirs.instructions, name
            # Some things that llvmlite shows are in the spelling.
            key = ours.digest, ours.spelling, ours.mentions
            assert texts.setdefault(key, theirs.text) == theirs.text, name


@pytest.mark.parametrize("name", [each if each in QUICK else full(each) for each in REAL])
def test_real_sources(name):
    for view in modules_of(REAL[name]()):
        assert_agrees_with_llvmlite(view)


def test_aspects():
    [view] = modules_of(REAL["doubles"]())
    code, symbols = read_code(view), read_table(view).symbols
    kernels = [name for name, each in symbols.items() if each.is_kernel]
    assert {"Precise" in name: code.bodies[name].aspects for name in kernels} == {
        True: ("fp64",),
        False: (),
    }


@pytest.mark.quick_cases(6)
@each_build
def test_unrelated_edits_and_moved_lines_change_no_digest(build):
    views = quick(build), quick(build, AHEAD=1, SHIFT=1)
    assert_agrees_with_llvmlite(*views)
    before, after = map(read_code, views)
    assert len(after.bodies) > len(before.bodies)
    # The literals have other names now.
    assert all(name.startswith(".str") for name in named(changed(before, after)))
    for user in ("_ZL6helperi", "_ZL5words"):
        old, new = ([c.bodies[n].digest for n in c.bodies[user].mentions] for c in (before, after))
        assert old == new
    assert before.bodies["strong"] == after.bodies["strong"]
    assert (before.debug != after.debug) == ("-g" in build[1])


@pytest.mark.quick_cases(6)
@each_build
def test_edits_change_only_their_symbols(build):
    """Of a body, a literal, a type and an attribute."""
    edits = {
        "FACTOR": 5,
        "TEXT": '"n=%d; preds = %x"',
        "FIELD": "char",
        "ATTRIBUTE": "__attribute__((cold))",
    }
    views = quick(build), quick(build, **edits)
    assert_agrees_with_llvmlite(*views)
    before, after = map(read_code, views)
    [literal] = [name for name in before.bodies["_ZL6helperi"].mentions if name.startswith(".str")]
    different = changed(before, after)
    assert different >= {"_ZN5MeterC2Ei", literal, "boxed", "strong"}
    assert not different & {"_ZL6helperi", "mixed", "concealed", "replaceable", "_ZN5MeterD2Ev"}
    assert before.settings == after.settings


@pytest.mark.quick_cases(6)
@each_build
def test_edited_modules(build):
    view = quick(build)
    selected = view_of(edit.select(view, {"strong": "", "mixed": "weak_odr"}))
    assert_agrees_with_llvmlite(view, selected)
    assert not changed(read_code(view), read_code(selected)) & {"strong", "mixed"}
