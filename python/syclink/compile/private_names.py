"""Gives a source's private device names a prefix that is the same in every compile.

The runtime identifies a `static` device global, or a specialization constant with internal linkage,
by its name plus a prefix that the driver picks at random for each compile. No flag can set the
prefix for each source, so the compile hook replaces it in the driver's temporary files.
"""

import os
import re
from collections.abc import Callable

from syclink import summary
from syclink.cache.keys import key_of
from syclink.driver.line import DriverLine, flatten
from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.objects import markers

_START, _DIGITS, _END = "uid", 16, "____Z"
_HEXADECIMAL = "0123456789abcdef"
_CHAR6 = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
# Bitcode has four character encodings. In each, all of a prefix's characters have the same width.
_ENCODINGS: tuple[Callable[[str], str], ...] = (
    lambda letter: f"{ord(letter):08b}",
    lambda letter: f"{ord(letter):07b}",
    lambda letter: f"{_CHAR6.index(letter):06b}",
    lambda letter: f"{ord(letter) >> 5:06b}1{ord(letter) & 31:05b}",
)
_IMMEDIATE_BYTES = 8
_PREFIX_MARKERS = (b"__usid_str", _END.encode())


def make_prefix_stable(bundler_arguments: list[str], caller: DriverLine, output: str) -> None:
    """Replace the prefix in the bundler's inputs, unless some occurrence might be missed."""
    paths = [word.removeprefix("-input=") for word in bundler_arguments if word[:7] == "-input="]
    files = {path: View.of_file(path, output).read() for path in paths}
    if not any(mark in content for content in files.values() for mark in _PREFIX_MARKERS):
        return
    host = [path for path in paths if files[path].startswith(elf.MAGIC)]
    devices = [path for path in paths if files[path].startswith(markers.BITCODE_MAGIC)]
    if len(host) != 1 or len(devices) != len(paths) - 1 or not devices:
        return
    bits = {path: _to_bits(files[path]) for path in devices}
    found = {prefix for each in bits.values() for prefix in _prefixes(each)}
    # Text can be replaced only in machine code. With -ffat-lto-objects the host has bitcode too.
    if len(found) != 1 or markers.BITCODE_MAGIC in files[host[0]]:
        return
    old, new = found.pop(), _prefix_for(caller, View.of_bytes(files[devices[0]], output))
    results = {host[0]: files[host[0]].replace(old.encode(), new.encode())}
    # The optimizer may have split the string into immediate operands, which cannot be replaced.
    fragments = (old[at : at + _IMMEDIATE_BYTES] for at in range(len(old) - _IMMEDIATE_BYTES + 1))
    if any(fragment.encode() in results[host[0]] for fragment in fragments):
        return
    for path, text in bits.items():
        for encoding in range(len(_ENCODINGS)):
            text = text.replace(_encoded(old, encoding), _encoded(new, encoding))
        results[path] = int(text, 2).to_bytes(len(files[path]), "little")
    for path, content in results.items():
        with open(path, "wb") as file:
            file.write(content)


def _prefix_for(caller: DriverLine, bitcode: View) -> str:
    """Derive a prefix that no other source has, even one that was compiled to the same path."""
    from syclink.formats.llvm.table import read_table

    symbols = read_table(bitcode).symbols.values()
    own = (s.name for s in symbols if s.is_kernel or (s.defined and s.linkage == summary.STRONG))
    return (
        _START
        + key_of(os.getcwd(), bitcode.label, *flatten(caller.arguments), *sorted(own))[:_DIGITS]
    )


def _to_bits(content: bytes) -> str:
    """Format bytes as one binary number, so that the file's first bit is the last digit."""
    return f"{int.from_bytes(content, 'little'):b}"


def _encoded(text: str, encoding: int) -> str:
    return "".join(map(_ENCODINGS[encoding], reversed(text)))


def _prefixes(bits: str) -> set[str]:
    found = set()
    for encoding, encode in enumerate(_ENCODINGS):
        digits = {encode(digit): digit for digit in _HEXADECIMAL}
        start, end = _encoded(_START, encoding), _encoded(_END, encoding)
        for middle in re.findall(f"{end}((?:{'|'.join(digits)}){{{_DIGITS}}}){start}", bits):
            letters = re.findall("|".join(digits), middle)
            found.add(_START + "".join(digits[letter] for letter in reversed(letters)))
    return found
