"""Reads and writes a module's record of its kernels' function objects.

The record is a block after the module in its bitcode, which LLVM skips. docs/reference/formats.md
specifies it.
"""

import json
import zlib
from collections.abc import Mapping
from typing import NamedTuple

from syclink import limits
from syclink.errors import NewerFormatError
from syclink.formats import compression
from syclink.formats.files import View
from syclink.formats.llvm.bitstream import Writer
from syclink.formats.llvm.module import Module

VERSION = 1
_BLOCK, _WIDTH, _RECORD = 115, 3, 1


class FunctionObject(NamedTuple):
    """The lambda or functor that a kernel runs. `KernelPrint` describes the fields."""

    identity: str = ""
    place: str = ""
    is_inline: bool = False
    source: str = ""


def appended(bitcode: bytes, objects: Mapping[str, FunctionObject]) -> bytes:
    """Return a module's bitcode with a record of these kernels' function objects."""
    document = json.dumps({"version": VERSION, "kernels": objects}, sort_keys=True)
    content, file = Writer(_WIDTH), Writer()
    content.blob(_RECORD, zlib.compress(document.encode()))
    file.block(_BLOCK, _WIDTH, content.end_block())
    return bitcode + file.end_stream()[4:]  # less the magic number


def read(module: Module, view: View) -> dict[str, FunctionObject]:
    """Return the function objects by kernel, or none if the compile did not record them."""
    block = next((each for each in module.top if each.id == _BLOCK), None)
    if block is None:
        return {}
    try:
        [(_, (start, size))] = module.stream.records(block)
        document = json.loads(compression.inflate(view.part(start, size), limits.MANIFEST_BYTES))
        if document["version"] > VERSION:
            what = "its record of function objects has"
            raise NewerFormatError(view.label, what, document["version"], VERSION)
        rows = document["kernels"].items()
        return {n: FunctionObject(str(a), str(b), bool(c), str(d)) for n, (a, b, c, d, *_) in rows}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise view.damaged("its record of function objects is garbled") from None
