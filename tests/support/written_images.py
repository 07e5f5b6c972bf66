"""Writes objects like those of a device link, with whatever faults a test needs."""

import struct
from typing import NamedTuple

from syclink.formats import elf
from syclink.formats.elf.writer import NewSection, write_object
from syclink.formats.files import View

DATA = elf.SHF_ALLOC | elf.SHF_WRITE
_LOCAL_OBJECT = 1


def spirv(kernels, undefined=()):
    """Return a SPIR-V module with empty kernels, which imports the `undefined` functions."""

    def instruction(opcode, *operands):
        words = (
            each.encode().ljust(len(each) // 4 * 4 + 4, b"\0")
            if isinstance(each, str)
            else struct.pack("<I", each)
            for each in operands
        )
        body = b"".join(words)
        return struct.pack("<HH", opcode, len(body) // 4 + 1) + body

    code = struct.pack("<5I", 0x07230203, 0x10000, 0, 100, 0) + instruction(14, 2, 2)
    code += b"".join(instruction(15, 6, number, name) for number, name in enumerate(kernels))
    code += b"".join(instruction(71, 99, 41, name, 1) for name in undefined)
    return code + b"".join(
        instruction(54, 0, n, 0, 0) + instruction(56) for n in range(len(kernels))
    )


def machine_code(defined, undefined=()):
    """Return an ELF file with these symbols, as a backend writes."""
    text = NewSection(".text", elf.SHF_ALLOC, defines=defined)
    return write_object([text, NewSection(".data", DATA, points_to=undefined)])


class Image(NamedTuple):
    entries: list
    code: bytes | None = None
    """By default, SPIR-V that has every entry."""
    triple: str = "spir64"
    options: str = ""
    """For NVIDIA, the architecture."""
    variables: tuple = ()


def nvidia_image(architecture, entries, undefined=(), variables=(), defined=None):
    code = machine_code(entries if defined is None else defined, undefined)
    return Image(entries, code, "nvptx64", architecture, variables)


def device_object(*images):
    """Return an object with a table of these images, and their records in version 3."""
    data, pointers, table = bytearray(8), [], []

    def add(*fields):
        """Append bytes as they are, and numbers as pointers. Return where they start and end."""
        data.extend(bytes(-len(data) % 8))
        start = len(data)
        for field in fields:
            if isinstance(field, int):
                pointers.append((len(data), field))
            data.extend(bytes(8) if isinstance(field, int) else field)
        return start, len(data)

    def text(string):
        return add(string.encode() + b"\0")[0]

    def variable(name):
        value, _ = add(struct.pack("<Q", 8 * len(name)), f"{name}\0".encode())
        return text(f"{name}@global_id_mapping"), value, struct.pack("<QQ", 2, 8 + len(name))

    def without_scope(name):
        value, _ = add(struct.pack("<QII", 64, 4, 0))
        return text(name), value, struct.pack("<QQ", 2, 16)

    for image in images:
        code = add(spirv(image.entries) if image.code is None else image.code)
        entries = add(*(f for name in image.entries for f in (bytes(8), text(name), bytes(16))))
        rows = add(*(field for name in image.variables for field in variable(name)))
        listed = add(*(field for name in image.variables for field in without_scope(name)))
        groups = add(text("SYCL/program metadata"), *rows, text("SYCL/device globals"), *listed)
        strings = map(text, (image.triple, image.options, ""))
        add(bytes([3, 0, 4]).ljust(8, b"\0"), *strings, *code, *entries, *groups)
        table.append((16 * len(table), code[0]))

    def relocations(pairs):
        return b"".join(elf.RELOCATION.pack(at, elf.R_X86_64_64, 1, to) for at, to in pairs)

    sections = [
        NewSection(".data", DATA, bytes(data), defines=["images"]),
        NewSection(".rela.data", 0, relocations(pointers)),
        NewSection(".tgtimg", DATA, bytes(16 * len(images))),
        NewSection(".rela.tgtimg", 0, relocations(table)),
    ]
    return _with_relocations(write_object(sections))


def _with_relocations(content):
    """Make each `.rela` section apply to the one before it, and the one symbol local."""
    file, patched = elf.Elf(View.of_bytes(content, "images")), bytearray(content)
    (symbols,) = file.of_type(elf.SHT_SYMTAB)
    patched[symbols.offset + elf.SYMBOL.size + 4] = _LOCAL_OBJECT

    def retype(section, kind, link, info):
        at = elf.HEADER.unpack_from(content)[6] + section.index * elf.SECTION.size
        fields = list(elf.SECTION.unpack_from(content, at))
        fields[1], fields[6:] = kind, (link, info, 8, 24)
        elf.SECTION.pack_into(patched, at, *fields)

    retype(symbols, elf.SHT_SYMTAB, symbols.link, 2)
    for section in file.named(".rela"):
        retype(section, elf.SHT_RELA, symbols.index, section.index - 1)
    return bytes(patched)


def listing(*kernels):
    """Return the section in which the compiler lists the kernels that host code can launch."""
    return NewSection(".tgtsym", 0, "".join(f"sycl-spir64.{name}\0" for name in kernels).encode())
