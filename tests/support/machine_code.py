"""Tells which callee is in a GPU image, with other code than the product's.

Give each candidate a body of `marked(n)`. Its constant ends up whole in an instruction.
"""

import io
import re
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

_MACHINES = ("EM_CUDA", "EM_AMDGPU", "EM_INTELGT", "EM_INTEL205", 205)
_CANDIDATES = range(1, 10)


def _constant(number):
    return 0x5A17C3E1 + 0x01020408 * number


def marked(number):
    """A body for function.cpp. No GPU has a shorter way to write this operand."""
    assert number in _CANDIDATES
    return f"x^{_constant(number):#x}"


def instructions(file):
    """The executable sections of each GPU's ELF file inside a file: not its PTX or SPIR-V."""
    content = Path(file).read_bytes()
    found = []
    for start in re.finditer(rb"\x7fELF\x02\x01\x01", content):
        code = ELFFile(io.BytesIO(content[start.start() :]))
        if code["e_machine"] in _MACHINES:
            sections = code.iter_sections()
            found += [s.data() for s in sections if s["sh_flags"] & SH_FLAGS.SHF_EXECINSTR]
    assert found, f"{file} has no uncompressed machine code for a GPU"
    return found


def marks_in(file):
    """The numbers of the marked bodies in a file's GPU machine code."""
    code = instructions(file)
    constants = {number: _constant(number).to_bytes(4, "little") for number in _CANDIDATES}
    return {number for number, constant in constants.items() if any(constant in c for c in code)}
