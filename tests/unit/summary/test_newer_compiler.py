"""Bitcode from icpx 2026.2 and LLVM 23, which is too new for llvmlite."""

import random
import tracemalloc

import pytest
from support.bitcode import changed, read_code, rewritten, sample, view_of
from support.fuzzing import ROUNDS
from support.textual_ir import print_module
from syclink.errors import InputError
from syclink.formats.llvm import edit
from syclink.formats.llvm.bitstream import BLOCK
from syclink.formats.llvm.table import read_table

FIRST, SECOND = "_ZTSZ5startPiE5First", "_ZTSZ5startPiE6Second"
C1, C2 = "_ZN5MeterC1Ei", "_ZN5MeterC2Ei"
HELPER, ELSEWHERE = "_ZL6helperi", "_Z9elsewherei"
both = pytest.mark.parametrize("name", ["plain", "debug"])


@both
def test_llvmlite_refuses_it(name):
    """When this fails, llvmlite has caught up, and can be an oracle for these samples."""
    with pytest.raises(RuntimeError, match=r"Unknown attribute kind|Invalid record"):
        print_module(sample(name))


@both
def test_table(name):
    symbols = read_table(sample(name)).symbols
    assert [each.name for each in symbols.values() if each.is_kernel] == [FIRST, SECOND]
    linkages = [symbols[each].linkage for each in ("strong", HELPER, "replaceable", ".str")]
    assert linkages == ["external", "internal", "weak", "private"]
    assert (symbols["strong"].defined, symbols[ELSEWHERE].defined) == (True, False)
    assert (symbols["concealed"].hidden, symbols[C1].aliasee) == (True, C2)
    assert symbols["strong"].attributes["sycl-module-id"] == "bitcode_symbols.cpp"


@both
def test_code(name):
    code = read_code(sample(name))
    expected = {
        "strong": {HELPER, "_Z13shared_inlinei", "_Z5twiceIiET_S0_"},
        HELPER: {"_Z5printPKci", ".str", "_ZL5words"},
        "_ZL5words": {".str.1", ".str.2", ".str.3"},
        "_Z13shared_inlinei": {"primes"},
        "replaceable": {"_Z7perhapsi"},
        "mixed": {ELSEWHERE},
        C1: set(),
    }
    assert {each: set(code.bodies[each].mentions) for each in expected} == expected
    assert max(len(body.mentions) for body in code.bodies.values()) == 3  # all is understood
    assert code.bodies["strong"].instructions > code.bodies[ELSEWHERE].instructions == 0
    assert "2026.2" in code.producer
    assert bool(code.debug) == (name == "debug")


def test_a_kernel_that_uses_the_sycl_headers():
    view = sample("kernel")
    symbols, bodies = read_table(view).symbols, read_code(view).bodies
    [kernel] = [bodies[name] for name, each in symbols.items() if each.is_kernel]
    assert set(kernel.aspects) == {"fp16", "fp64"}
    assert {"bias", "_Z15__spirv_ocl_sind"} <= set(kernel.mentions)
    assert not [name for name, body in bodies.items() if name in body.mentions]  # all is understood
    assert symbols["bias"].attributes["sycl-device-global-size"] == "4"


def test_an_edit_changes_only_its_symbols():
    before, after = read_code(sample("plain")), read_code(sample("edited"))
    assert changed(before, after) == {C1, C2, FIRST, ".str"}  # the kernel inlines the constructor
    assert before.settings == after.settings


def test_unrelated_code_only_renames_literals():
    before, after = read_code(sample("plain")), read_code(sample("ahead"))
    assert changed(before, after) == {".str", ".str.1", ".str.2", ".str.3"}
    assert before.bodies[".str"] == after.bodies[".str.1"]


def test_moved_lines_change_only_the_debug_digest():
    before, after = read_code(sample("debug")), read_code(sample("debug-shifted"))
    assert before.debug != after.debug
    assert before._replace(debug="") == after._replace(debug="")


@both
def test_select_and_finish(name):
    view = sample(name)
    before = read_code(view)
    selected = view_of(edit.select(view, {FIRST: "", "strong": "weak_odr", C1: ""}))
    symbols, after = read_table(selected).symbols, read_code(selected)
    public = {
        n for n, s in symbols.items() if s.defined and s.linkage not in ("internal", "private")
    }
    assert public == {FIRST, "strong", C1}
    assert (symbols["strong"].linkage, symbols[C1].aliasee) == ("weak_odr", "")
    assert not changed(before, after) & {FIRST, "strong", C1, HELPER, ".str"}
    assert after.bodies["mixed"].mentions == ()

    finished = view_of(edit.finish(view, {"strong", C2}, for_backend=True))
    symbols, after = read_table(finished).symbols, read_code(finished)
    assert (symbols["strong"].linkage, C1 in symbols) == ("internal", False)
    assert not changed(before, after) & {FIRST, SECOND, "strong", C2, "mixed"}
    for each, body in after.bodies.items():
        mentions = before.bodies[each].mentions
        assert body.mentions == tuple(read_table(view).symbols[n].aliasee or n for n in mentions)


def test_module_that_llvm_23_has_rewritten_is_understood():
    """It has the list of GUIDs as record 20."""
    view = sample("plain", "llvm-23")
    assert 20 in dict(read_table(view).module.records)
    before, after = read_code(sample("plain-spir64", "icpx-2025.3")), read_code(view)
    assert {name: body.mentions for name, body in after.bodies.items() if body.exact} == {
        name: body.mentions for name, body in before.bodies.items()
    }


def damage_bytes(view, generator):
    data = bytearray(view.read())
    if generator.random() < 0.1:
        return view_of(data[: generator.randrange(len(data))])
    for _ in range(generator.choice((1, 1, 2, 8))):
        place = generator.randrange(len(data))
        flipped = bytes([data[place] ^ 1 << generator.randrange(8)])
        patch = generator.choice((flipped, flipped, generator.randbytes(1), b"\xff" * 8, bytes(8)))
        data[place : place + len(patch)] = patch[: len(data) - place]
    return view_of(data)


def damage_records(view, generator):
    """The container stays whole, so this reaches the checks behind it."""

    def change(_, records):
        if not records or generator.random() > 0.04:
            return
        at = generator.randrange(len(records))
        code, operands = records[at]
        number = generator.getrandbits(generator.choice((1, 3, 6, 32, 64)))
        place = generator.randrange(len(operands) + 1)
        choices = [[], [records[at]] * 2]
        if code != BLOCK:
            choices += [[(number % 70, operands)], [(code, operands[:place])]]
            choices += [[(code, [*operands[:place], number, *operands[place + 1 :]])]] * 4
        records[at : at + 1] = generator.choice(choices)

    return rewritten(view, change)


def use(view):
    table, code = read_table(view), read_code(view)
    assert list(code.bodies) == list(table.symbols)
    assert all(name in table.symbols for body in code.bodies.values() for name in body.mentions)
    edit.select(view, {FIRST: "", C1: "weak_odr"})
    edit.finish(view, {"strong"}, for_backend=True)


@both
@pytest.mark.parametrize("damage", [damage_bytes, damage_records])
def test_damage_gives_a_result_or_an_input_error(name, damage):
    generator = random.Random(name + damage.__name__)
    rounds, refused = ROUNDS // 2, 0
    for number in range(rounds):
        view = damage(sample(name), generator)
        if number % 10 == 0:  # tracing is slow
            tracemalloc.start()
        try:
            use(view)
        except InputError as error:
            assert str(error).startswith("input: ")
            refused += 1
        finally:
            _, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
        assert peak < 20 << 20
    assert rounds // 5 < refused < rounds


def test_every_cut_is_refused():
    content = sample("debug").read()
    for size in range(0, len(content), 7):
        with pytest.raises(InputError, match=r"^input"):
            read_code(view_of(content[:size]))
