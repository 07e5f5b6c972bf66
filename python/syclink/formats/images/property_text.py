"""NUL-terminates the strings in images' properties.

The compiler stores them with a length and no NUL, but the runtime reads some, such as the name of a
set of virtual functions, as C strings. In the compiler's own link of a program, zero padding
usually follows. In a position-independent object, such as a unit's, other data follows.
"""

from syclink import patterns
from syclink.formats import elf
from syclink.formats.elf.symbols import STB_LOCAL, all_symbols
from syclink.formats.elf.writer import edit_object
from syclink.formats.files import View
from syclink.formats.images.table import VIRTUAL_FUNCTIONS, read_property_values

_TEXT = patterns.deferred(rb"(?s:.{8})[ -~]+")  # 8 bytes of length in bits, then printable text
_TO_SIZE = 16  # the offset from a property's value pointer to its size field


def with_terminated_text(view: View, set_suffix: str) -> bytes:
    """Return the object with its string properties redirected to NUL-terminated copies.

    The stored lengths leave out the NUL. `set_suffix` is added to the name of each set of virtual
    functions, so that the runtime links these images with no others.
    """
    file = elf.Elf(view)
    texts = {
        at: _with_suffix(value, set_suffix) if group == VIRTUAL_FUNCTIONS else value
        for at, (group, value) in read_property_values(file).items()
        if _TEXT.fullmatch(value)
    }
    if not texts:
        return view.read()
    # Put each copy in its pointer's section, since the linker may split up the original's section.
    symbols = enumerate(all_symbols(file))
    anchors = {s.section: (index, s.value) for index, s in symbols if s.binding == STB_LOCAL}
    contents: dict[int, bytes] = {}
    for table in file.of_type(elf.SHT_RELA):
        home = file.section(table.info)
        if not any(0 <= at - home.offset < home.size for at in texts):
            continue
        if home.index not in anchors:
            raise view.damaged(f"its section {home.name} has images' properties, but no symbol")
        symbol, start = anchors[home.index]
        data, rows = bytearray(file.content(home).read()), bytearray(file.content(table).read())
        for row in range(0, len(rows) - elf.RELOCATION.size + 1, elf.RELOCATION.size):
            offset, kind, _, _ = elf.RELOCATION.unpack_from(rows, row)
            if text := texts.get(home.offset + offset):
                data[offset + _TO_SIZE : offset + _TO_SIZE + 8] = len(text).to_bytes(8, "little")
                data += bytes(-len(data) % 8)
                elf.RELOCATION.pack_into(rows, row, offset, kind, symbol, len(data) - start)
                data += text + b"\0"
        contents |= {home.index: bytes(data), table.index: bytes(rows)}
    return edit_object(file, contents)


def _with_suffix(value: bytes, suffix: str) -> bytes:
    text = b",".join(name + suffix.encode() for name in value[8:].split(b","))
    return (8 * len(text)).to_bytes(8, "little") + text
