"""Bitcode with things that our reader does not know still links, and is still inspected."""

import random
import re
from pathlib import Path

import pytest
from support import objects as o
from support.bitcode import assemble, rewritten, sample, summary_of
from support.commands import inspect, link, output_of, run
from support.objects import JIT
from syclink.cache.store import Cache
from syclink.formats import elf
from syclink.formats.elf.writer import NewSection, edit_object, write_object
from syclink.formats.files import View
from syclink.formats.llvm import module as layout
from syclink.formats.llvm.bitstream import BLOCK
from syclink.formats.llvm.table import read_table
from syclink.formats.objects import markers
from syclink.inputs.opaque_symbols import find_mentions
from syclink.toolchain.probe.compiler import Compiler

BUNDLE = f"{markers.SYCL_BUNDLE}spir64-unknown-unknown"


UNUSED = """
SYCL_EXTERNAL int nowhere(int);
SYCL_EXTERNAL int unused(int x) { return SIDE(nowhere(x), -1); }
SYCL_EXTERNAL __attribute__((noinline)) int inner(int x) { return SIDE(3 * x, -1); }
"""


def with_bitcode(path, change, output):
    """Write a copy of an object in which `change` has replaced the device code."""
    file = elf.Elf(View.of_file(str(path)))
    (section,) = file.named(BUNDLE)
    Path(output).write_bytes(edit_object(file, {section.index: change(file.content(section))}))
    return output


def add_record(code):
    def change(block, records):
        if block == layout.MODULE:
            records.append((code, [7, 7]))

    return lambda view: rewritten(view, change).read()


def add_block_to_functions(view):
    """LLVM skips a block that it does not know, but to us it may hold any reference."""

    def change(block, records):
        if block == layout.FUNCTION_BODY:
            records.append((BLOCK, [90, *names[1:]]))

    names = list(read_table(view).module.blocks(layout.BUNDLE_TAGS)[0])
    return rewritten(view, change).read()


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    "change", [add_record(20), add_record(90), add_block_to_functions], ids=["20", "90", "block"]
)
def test_unknown_record_raises_the_same_findings_as_a_known_one(change):
    source = UNUSED + "SYCL_EXTERNAL int scale(int x) { return inner(x); }"
    newer = with_bitcode(o.from_text("newer", source, JIT), change, "newer.o")
    link(o.main(), o.caller("scale", JIT), newer, options=["--strict"])
    assert output_of() == "42"
    message = link(o.main(), o.caller("unused", JIT), newer, status=1).stderr
    assert re.search(r"needed by .* -> unused\(int\) -> nowhere\(int\)", message)


def test_compiler_finds_the_mentions_of_opaque_symbols():
    view = assemble("""
        @used = private constant i32 1
        @unused = global i32 2
        @0 = private constant i32 3
        @table = global ptr @callee
        @inside = alias i8, getelementptr (i8, ptr @table, i64 1)
        declare void @missing()
        define internal void @callee() { call void @missing()  ret void }
        define linkonce_odr ptr @f() { call void @callee()  ret ptr @used }
        define internal ptr @g() { ret ptr @0 }
    """)
    compiler, known = Compiler.find(Cache()), summary_of(view)
    found = {n: set(find_mentions(compiler, view, known, n)) for n in ("f", "g", "table", "inside")}
    assert found == {
        "f": {"used", "callee"},
        "g": {"<unnamed>.0"},
        "table": {"callee"},
        "inside": {"table", "callee", "missing"},
    }


@pytest.mark.parametrize("name", ["plain", "debug"])
def test_object_of_icpx_2026_2(name):
    section = NewSection(BUNDLE, elf.SHF_EXCLUDE, sample(name).read())
    Path("new.o").write_bytes(write_object([section]))
    found = inspect("new.o")
    assert [each["name"].rpartition("::")[2] for each in found["kernels"]] == ["First", "Second"]
    assert found["exports"] != [] != found["imports"]
    run("syclink", "check", "--strict", "--device-targets", JIT, "new.o")
    assert "error[newer-bitcode]" in link("-shared", "new.o", status=1).stderr


@pytest.mark.full
def test_damage_is_an_error_that_names_the_file():
    """The compiler's own reader is the oracle for what is damaged."""
    file = elf.Elf(View.of_file(str(o.first(JIT, "-g"))))
    (section,) = file.named(BUNDLE)
    generator, refused = random.Random(1), 0
    for _ in range(12):
        code = bytearray(file.content(section).read())
        code[generator.randrange(len(code) * 3 // 4)] ^= 0xFF
        Path("code.bc").write_bytes(code)
        if run(o.llvm_tool("llvm-link"), "code.bc", "-o", "out.bc", status=None).returncode:
            Path("damaged.o").write_bytes(edit_object(file, {section.index: bytes(code)}))
            message = link(o.main(), "damaged.o", status=1).stderr
            assert re.match(r"syclink: error.*damaged\.o", message)
            refused += 1
    assert refused
