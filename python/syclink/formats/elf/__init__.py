"""Reads ELF section tables. Every link uses this module, so it keeps its imports minimal."""

import struct

from syclink.formats.files import View

MAGIC = b"\x7fELF"
MAGIC_64 = MAGIC + b"\x02\x01"  # 64-bit and little-endian
RELOCATABLE, EXECUTABLE, SHARED = 1, 2, 3
SHT_PROGBITS, SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_NOBITS, SHT_SYMTAB_SHNDX = 1, 2, 3, 4, 8, 18
SHF_WRITE, SHF_ALLOC, SHF_RETAIN, SHF_EXCLUDE = 0x1, 0x2, 0x200000, 0x80000000
SHT_NOTE, SHT_DYNSYM = 7, 11
SHN_ABS, SHN_XINDEX = 0xFFF1, 0xFFFF
R_X86_64_64 = 1
X86_64 = 62

HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
RELOCATION = struct.Struct("<QIIq")
_FIRST_VENDOR_TYPE = 0x60000000
_ABSOLUTE_32_BIT_RELOCATIONS = (10, 11)


class Section:
    """One row of the section table."""

    __slots__ = ("address", "flags", "index", "info", "link", "name", "offset", "size", "type")

    def __init__(self, index: int, name: str, fields: tuple[int, ...]) -> None:
        self.index = index
        self.name = name
        self.type, self.flags, self.address, self.offset, self.size = fields[1:6]
        self.link, self.info = fields[6:8]


def is_native(view: View) -> bool:
    """Say whether this is an x86-64 ELF file. Linkers skip any other when they search."""
    return view.startswith(MAGIC_64) and view.number(18, 2) == X86_64


class Elf:
    """A 64-bit little-endian ELF file."""

    def __init__(self, view: View) -> None:
        self.view = view
        header = HEADER.unpack(view.read(0, HEADER.size))
        self.type: int = header[1]
        table_offset, count, names_index = header[6], header[12], header[13]
        self.table = b""
        self._names = view.part(0, 0)
        if table_offset:
            first = SECTION.unpack(view.read(table_offset, SECTION.size))
            self.table = view.read(table_offset, (count or first[5]) * SECTION.size)
            fields = self._fields(first[6] if names_index == SHN_XINDEX else names_index)
            self._names = view.part(fields[4], fields[5])

    def _fields(self, index: int) -> tuple[int, ...]:
        if (index + 1) * SECTION.size > len(self.table):
            raise self.view.damaged("it names a section that it lacks")
        return SECTION.unpack_from(self.table, index * SECTION.size)

    def section(self, index: int) -> Section:
        fields = self._fields(index)
        return Section(index, self._names.string(fields[0]), fields)

    def sections(self) -> list[Section]:
        return [self.section(index) for index in range(len(self.table) // SECTION.size)]

    def named(self, *prefixes: str) -> list[Section]:
        """List the sections whose names start with a prefix, without decoding any other name."""
        offsets = set()
        for prefix in prefixes:
            offset = self._names.find(prefix.encode())
            while offset >= 0:
                offsets.add(offset)
                offset = self._names.find(prefix.encode(), offset + 1)
        if not offsets:
            return []
        name_offsets = memoryview(self.table).cast("I")[:: SECTION.size // 4]
        return [self.section(i) for i, offset in enumerate(name_offsets) if offset in offsets]

    def of_type(self, kind: int) -> list[Section]:
        kinds = memoryview(self.table).cast("I")[1 :: SECTION.size // 4]
        return [self.section(index) for index, each in enumerate(kinds) if each == kind]

    def content(self, section: Section) -> View:
        if section.type == SHT_NOBITS:
            return self.view.part(0, 0)
        return self.view.part(section.offset, section.size)

    def read(self, name: str) -> bytes:
        """Return the concatenated contents of the sections whose names start with `name`."""
        return b"".join(self.content(section).read() for section in self.named(name))

    def notes(self, owner: str, kind: int) -> list[View]:
        """Return the content of each note of one owner and type."""
        found = []
        for notes in map(self.content, self.of_type(SHT_NOTE)):
            at = 0
            while at + 12 <= notes.size:  # ocloc writes a section that is too short for a note
                name_size, size, own_kind = struct.unpack("<III", notes.read(at, 12))
                start = at + 12 + name_size + -name_size % 4
                if own_kind == kind and notes.string(at + 12) == owner:
                    found.append(notes.part(start, size))
                at = start + size + -size % 4
        return found

    def require_whole(self) -> None:
        """Raise InputError unless the file has all the bytes that its headers describe."""
        header = HEADER.unpack(self.view.read(0, HEADER.size))
        self.view.part(header[5], header[9] * header[10])  # the program headers
        for section in self.sections():
            # NVIDIA and Intel have section types of their own that take no space in the file.
            if section.type < _FIRST_VENDOR_TYPE or not section.flags & SHF_ALLOC:
                self.content(section)

    def is_position_dependent(self) -> bool:
        """Say whether this object has relocations that rule out a position-independent output."""
        for section in self.named(".rela"):
            if section.type == SHT_RELA and self.section(section.info).flags & SHF_ALLOC:
                kinds = self.content(section).read()[8 :: RELOCATION.size]
                if any(kind in kinds for kind in _ABSOLUTE_32_BIT_RELOCATIONS):
                    return True
        return False
