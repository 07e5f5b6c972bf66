"""Bitcode for tests: stored samples, assembled text, and copies with changed records."""

from llvmlite import binding
from syclink.formats.files import View
from syclink.formats.llvm import module
from syclink.formats.llvm.bitstream import BLOCK, Block, Stream, Writer
from syclink.formats.llvm.table import read_table
from syclink.summary import bodies
from syclink.summary.summarize import summarize

from support.commands import ROOT

SAMPLES = ROOT / "tests/samples"
_STRINGS = 35


def sample(name, release="icpx-2026.2"):
    """tools/make_bitcode_samples.py makes these from tests/sources/bitcode_*.cpp."""
    return view_of((SAMPLES / release / f"{name}.bc").read_bytes())


def view_of(content):
    return View.of_bytes(bytes(content), "input")


def assemble(text, verify=False):
    parsed = binding.parse_assembly(text, binding.create_context())
    if verify:
        parsed.verify()
    return view_of(parsed.as_bitcode())


def read_code(view):
    return bodies.read_code(view, read_table(view), {})


def summary_of(view):
    return summarize(read_table(view), read_code(view))


def changed(before, after):
    """The symbols of one reading whose digests differ in another."""
    common = before.bodies.keys() & after.bodies.keys()
    return {name for name in common if before.bodies[name].digest != after.bodies[name].digest}


def rewritten(view, change):
    """A copy in which `change(block_id, records)` has edited each block's records in place.

    Blocks that define abbreviations for others or hold a blob are copied as they are.
    """
    stream = Stream(view.read())

    def write(outer, block):
        records = stream.records(block) if block.id else []
        has_blob = block.id == module.METADATA and any(code == _STRINGS for code, _ in records)
        if block.id in (0, module.STRINGS, module.SYMBOL_TABLE) or has_blob:
            outer.copy(stream, block)
            return
        change(block.id, records)
        inner = Writer(block.width)
        for code, operands in records:
            if code == BLOCK:
                write(inner, Block(*operands))
            else:
                inner.record(code, operands)
        outer.block(block.id, block.width, inner.end_block())

    file = Writer()
    for block in stream.blocks():
        write(file, block)
    return view_of(file.end_stream())
