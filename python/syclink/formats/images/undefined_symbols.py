"""Reads the symbols that a linked device image uses and does not define."""

from collections.abc import Iterable, Iterator

from syclink.formats import elf
from syclink.formats.elf.symbols import STB_WEAK, read_table
from syclink.formats.files import View
from syclink.formats.images import cpu_image, fatbin
from syclink.formats.images.table import Image
from syclink.formats.objects import archive, bundles, markers

_ELF_64 = elf.MAGIC + b"\x02\x01"

_SHT_REL = 9

_SPIRV_HEADER_WORDS = 5
_OP_DECORATE, _LINKAGE_ATTRIBUTES, _IMPORT = 71, 41, 1
_SPIRV_DECLARATIONS = range(19, 60)  # types, constants, functions and variables

_PATCH_TOKEN_PROGRAM = "Intel(R) OpenCL Device Binary"
_PROGRAM_HEADER_SIZE, _KERNEL_HEADER_SIZE = 28, 40
_SYMBOL_TOKEN, _RELOCATION_TOKEN = 53, 54
_UNDEFINED_TYPE = 1


def undefined_symbols(image: Image) -> frozenset[str] | None:
    """Return the symbols that an image needs, or None if its format does not record them.

    Weak references are left out if the image still marks them. SPIR-V has no weak references, so in
    SPIR-V and in code compiled from it they count as ordinary ones.
    """
    return undefined_in(View.of_bytes(image.content(), image.stored.label))


def undefined_in(code: View) -> frozenset[str] | None:
    """Return the undefined symbols in a backend's output. See `undefined_symbols`."""
    if code.startswith(markers.SPIRV_MAGIC):
        return frozenset(_spirv_imports(code))
    parts: Iterable[View] = [code]
    if code.startswith(fatbin.MAGIC):
        cubins = (each for each in fatbin.members(code) if each.kind == fatbin.CUBIN)
        parts = (View.of_bytes(cubin.content(), code.label) for cubin in cubins)
    elif code.startswith(markers.BINARY_BUNDLE_MAGICS):
        parts = (part for _, part in bundles.binary_bundle(code))
    elif code.startswith(archive.MAGICS):
        # ocloc's archive has a member for each device, some padding, and the original SPIR-V.
        parts = (part for name, part in archive.members(code) if name != "generic_ir")
    found = [_undefined_in_elf(elf.Elf(part)) for part in parts if part.startswith(_ELF_64)]
    known = [names for names in found if names is not None]
    return frozenset().union(*known) if known else None


def _spirv_imports(code: View) -> Iterator[str]:
    words = memoryview(code.read(0, code.size - code.size % 4)).cast("I")
    index = _SPIRV_HEADER_WORDS
    while index < len(words):
        count, opcode = divmod(words[index], 1 << 16)
        if opcode in _SPIRV_DECLARATIONS:  # every decoration comes before these
            return
        if not count or index + count > len(words):
            raise code.damaged("a SPIR-V instruction has a wrong length")
        is_linkage = (
            opcode == _OP_DECORATE and count > 4 and words[index + 2] == _LINKAGE_ATTRIBUTES
        )
        if is_linkage and words[index + count - 1] == _IMPORT:
            yield code.part(4 * (index + 3), 4 * (count - 4)).string(0)
        index += count


def _undefined_in_elf(file: elf.Elf) -> set[str] | None:
    if file.type != cpu_image.OPENCL_EXECUTABLE:
        return _undefined_in_symbol_tables(file)
    for section in file.sections():
        content = file.content(section)
        if section.name == cpu_image.OBJECT_SECTION and content.startswith(_ELF_64):
            return _undefined_in_symbol_tables(elf.Elf(content))
        if section.name == _PATCH_TOKEN_PROGRAM:
            return _undefined_in_patch_tokens(content)
    return None


def _undefined_in_symbol_tables(file: elf.Elf) -> set[str]:
    """Find the undefined symbols that relocations need. Those of debug information do not count."""
    used: dict[int, set[int]] = {}
    for kind, row_words in ((_SHT_REL, 4), (elf.SHT_RELA, 6)):
        for section in (each for each in file.of_type(kind) if "debug" not in each.name):
            rows = file.content(section)
            words = memoryview(rows.read(0, rows.size - rows.size % 4)).cast("I")
            used.setdefault(section.link, set()).update(words[3::row_words])
    return {
        symbol.name
        for table, indexes in used.items()
        for index, symbol in enumerate(read_table(file, file.section(table)))
        if index in indexes and symbol.name and not symbol.section and symbol.binding != STB_WEAK
    }


def _undefined_in_patch_tokens(program: View) -> set[str]:
    """Find the symbols that the program's and kernels' relocations use and no table defines."""
    token_lists = [program.part(_PROGRAM_HEADER_SIZE, program.number(24, 4))]
    offset = _PROGRAM_HEADER_SIZE + token_lists[0].size
    for _ in range(program.number(16, 4)):
        name, tokens, *heaps = (program.number(offset + at, 4) for at in range(12, 36, 4))
        offset += _KERNEL_HEADER_SIZE + name + sum(heaps)
        token_lists.append(program.part(offset, tokens))
        offset += tokens
    used: set[str] = set()
    defined: set[str] = set()
    for kind, token in (each for tokens in token_lists for each in _patch_tokens(tokens)):
        if kind == _RELOCATION_TOKEN:
            used.update(row.string(8) for row in _rows(token))
        elif kind == _SYMBOL_TOKEN:
            rows = (row for row in _rows(token) if row.number(0, 4) != _UNDEFINED_TYPE)
            defined.update(row.string(12) for row in rows)
    return used - defined


def _patch_tokens(tokens: View) -> Iterator[tuple[int, View]]:
    """Yield each token's kind and body."""
    offset = 0
    while offset < tokens.size:
        size = tokens.number(offset + 4, 4)
        yield tokens.number(offset, 4), tokens.part(offset + 8, size - 8)
        offset += size


def _rows(token: View) -> Iterator[View]:
    """Yield a table's rows, which follow their count and end in a name of a fixed width."""
    count = token.number(0, 4)
    for index in range(count):
        size = (token.size - 4) // count
        yield token.part(4 + index * size, size)
