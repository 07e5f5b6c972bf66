"""A prelinked archive gives what the ordinary one gives, or the link stops.

tests/unit/plan/ has the rules. These tests show that real archives record the right facts.
"""

import os
from pathlib import Path

import pytest
from support import objects as o
from support.commands import ROOT, archive, inspect, link, output_of, run, shared
from support.objects import JIT
from support.tiers import full

pytestmark = pytest.mark.every_compiler
DEVICE = "__attribute__((sycl_device))"
MISMATCH = "error[prelinked-mismatch]"


def hook(value, kind=""):
    return f"{DEVICE} {kind} int hook(int x) {{ return SIDE(x + {value}, -1000); }}"


def defining(value, kind="", name="own"):
    return o.from_text(name, hook(value, kind))


def prelinked(*members, after=()):
    os.makedirs("pre", exist_ok=True)
    run("syclink", "prelink", archive("lib.a", *members), "-o", "pre/lib.a", "--", *after)


def outcome(before=(), after=()):
    """Link with each archive. Return the ordinary one's output, and whether the other stops."""
    link(o.main(), *before, "lib.a", *after)
    ordinary = output_of()
    result = link(o.main(), *before, "pre/lib.a", *after, status=None)
    if result.returncode:
        assert MISMATCH in result.stderr
    else:
        assert (output_of(), result.stderr) == (ordinary, "")
    return ordinary, bool(result.returncode)


WEAK = "__attribute__((weak))"


def caller():
    return o.returning("hook(x)", f"{DEVICE} int hook(int);")


def test_overridden_definition():
    prelinked(o.returning("hook(x)", hook(10, WEAK)))
    assert outcome() == ("24", False)
    assert outcome([defining(20)]) == ("34", True)


@pytest.mark.full
def test_weak_definition_overrides_only_from_before_the_archive():
    prelinked(o.returning("hook(x)", hook(10, WEAK)))
    assert outcome([defining(20, WEAK)]) == ("34", True)
    assert outcome(after=[defining(20, WEAK)]) == ("24", False)


@pytest.mark.full
def test_definition_in_a_member_that_the_link_does_not_take():
    prelinked(caller(), defining(10, name="default"))
    assert outcome() == ("24", False)
    assert outcome([defining(10)]) == ("24", False)
    assert outcome([defining(20)]) == ("34", True)


@pytest.mark.full
def test_weak_reference_that_the_program_defines():
    kernel = o.returning(
        "SIDE(hook ? hook(x) : 1, -1000)", f"{DEVICE} {WEAK} int hook(int);", o.AMD
    )
    prelinked(kernel)
    link(o.main(), "pre/lib.a")
    own = o.from_text("own", hook(20), o.AMD)
    assert MISMATCH in link(o.main(), own, "pre/lib.a", status=1).stderr


@pytest.mark.full
def test_inline_function_may_be_compiled_in_another_way():
    inline = "inline __attribute__((noinline)) int twice(int x) { return SIDE(2 * x, -1000); }"
    prelinked(o.returning("twice(x)", inline))
    mine = o.returning("twice(x + 1)", inline, JIT, "-O0", entry="second", kernel="Mine")
    assert outcome([mine]) == ("28 30", False)


@pytest.mark.full
def test_static_library_that_changed():
    prelinked(caller(), after=[archive("libhook.a", defining(10))])
    assert outcome(after=["libhook.a"]) == ("24", False)
    Path("libhook.a").unlink()
    assert outcome(after=[archive("libhook.a", defining(20))]) == ("34", True)


@pytest.mark.parametrize(
    "options", [full(["--compatible-with=old.so"]), full(["--no-stale-guard"]), []]
)
def test_shared_library_that_changed(options):
    library = shared("hook", defining(10))
    prelinked(caller(), after=["libhook.so"])
    assert outcome(after=library) == ("24", False)
    os.rename("libhook.so", "old.so")
    shared("hook", defining(20), options=options)
    assert outcome(after=library) == ("34", True)


@pytest.mark.full
def test_kernel_name():
    prelinked(o.first(JIT, KERNEL="Same"))
    link(o.main(), o.second(JIT, KERNEL="Same", VALUE=11), "pre/lib.a")
    assert output_of() == "11 11"
    other = o.second(JIT, KERNEL="Same")
    message = link(o.main(), other, "pre/lib.a", status=1).stderr
    assert ("kernel-name-conflict" in message, MISMATCH in message) == (True, True)
    both = archive("both.a", o.first(JIT, KERNEL="Same"), other)
    assert MISMATCH in run("syclink", "prelink", both, "-o", "out.a", status=1).stderr


@pytest.mark.parametrize("version", [1, 2])
def test_stored_archive(version):
    """It is stored/weak.cpp, whose kernel calls a weak hook() that adds 10."""
    o.needs((2025, 3))
    old = ROOT / f"tests/stored/prelinked-{version}-weak.a"
    link(o.main(), old, options=["--strict"])
    assert output_of() == "24"
    assert MISMATCH in link(o.main(), defining(20), old, status=1).stderr
    same_name = o.returning("7", entry="second")
    # Version 2 records that its kernel calls hook(), which the other does not.
    expected = f"{'note[not-checked]' if version == 1 else 'error[kernel-name-conflict]'}: kernel K"
    assert expected in link(o.main(), same_name, old, options=["--strict"], status=1).stderr


@pytest.mark.full
@pytest.mark.parametrize("flags", ["-O2 -flto -ffat-lto-objects", "--offload-new-driver"])
def test_other_kinds_of_object(flags):
    o.needs((2025, 3))
    prelinked(o.returning("hook(x)", hook(10, WEAK), JIT, *flags.split()))
    assert outcome(flags.split()) == ("24", False)
    assert len(inspect("app")["images"]) == 1
    assert outcome([defining(20), *flags.split()]) == ("34", True)
    link(
        o.main(),
        "pre/lib.a",
        o.returning("hook(x + 1)", f"{DEVICE} int hook(int);", entry="second", kernel="Mine"),
    )
    assert output_of() == "24 25"
