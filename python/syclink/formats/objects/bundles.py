"""Finds the device modules in an object, whichever way the compiler packed them."""

import os
import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from syclink.errors import InputError
from syclink.formats import compression, elf
from syclink.formats.files import View
from syclink.formats.objects import markers
from syclink.targets.parse import parse_recorded
from syclink.targets.target import DeviceTarget

_OFFLOAD_MAGIC = b"\x10\xff\x10\xad"
_OFFLOAD_ENTRY_SIZE = 40
_OFFLOAD_V3_HEADER_SIZE = 40
_SYCL_KINDS = (4, 8)  # SYCL's kind is 4 before icpx 2025.2, and later 4 means HIP
_COMPRESSED_HEADER_SIZES = {1: 20, 2: 24, 3: 32}
_SPIRV_HEADER_SIZE = 20
_LINKED_MARK = "_image-"
_MAGIC_WORDS = [int.from_bytes(m, "little") for m in (markers.SPIRV_MAGIC, markers.BITCODE_MAGIC)]


class Bundle(NamedTuple):
    """One device module, and the target that it is for."""

    target: DeviceTarget
    code: View
    """Bitcode, SPIR-V or, from -fno-sycl-rdc, an object with linked images."""
    options: str = ""
    """The backend options that the new offload driver stored with it."""


class FatObject(NamedTuple):
    """The device modules of one object."""

    bundles: list[Bundle]
    lto_host: View | None = None
    """The host's bitcode, if -flto made the object bitcode and not ELF."""


def read_object(view: View) -> FatObject:
    """Find an object's SYCL modules, in bundle sections, offload records or a binary bundle."""
    if view.startswith(markers.BINARY_BUNDLE_MAGICS):
        entries = list(binary_bundle(view))
        bundles = [b for name, code in entries for b in _by_id(name, code)]
        return FatObject(bundles, next((c for n, c in entries if n.startswith("host-")), None))
    if view.startswith(markers.BITCODE_MAGIC):
        return FatObject([], view)
    file = elf.Elf(view)
    bundles = []
    for section in file.named(markers.SYCL_BUNDLE, markers.OFFLOADING):
        if section.name == markers.OFFLOADING:
            bundles += _offload_records(file.content(section))
        elif not section.flags & elf.SHF_ALLOC:  # an allocated one holds linked images
            bundles += _by_id(section.name.removeprefix(markers.BUNDLE), file.content(section))
    return FatObject(bundles)


def binary_bundle(view: View) -> Iterator[tuple[str, View]]:
    """Yield the IDs and contents of a clang offload bundle that is not an ELF file."""
    if view.startswith(markers.COMPRESSED_BUNDLE_MAGIC):
        version = view.number(4, 2)
        if version not in _COMPRESSED_HEADER_SIZES:
            raise InputError(view.label, f"compressed bundle version {version} is not supported")
        start = _COMPRESSED_HEADER_SIZES[version]
        decompress = compression.unzstd if view.number(6, 2) else compression.inflate
        view = View.of_bytes(decompress(view.part(start, view.size - start)), view.label)
    offset = len(markers.BUNDLE) + 8
    for _ in range(view.number(offset - 8, 8)):
        start, size, id_size = (view.number(offset + 8 * field, 8) for field in range(3))
        yield os.fsdecode(view.read(offset + 24, id_size)), view.part(start, size)
        offset += 24 + id_size


def _by_id(bundle_id: str, code: View) -> list[Bundle]:
    if not bundle_id.startswith("sycl-"):
        return []
    target = _target(bundle_id.replace(_LINKED_MARK, "-", 1), code)
    return [Bundle(target, module) for module in _modules(code)]


def _target(spelling: str, code: View) -> DeviceTarget:
    target = parse_recorded(spelling)
    if target is None:
        raise InputError(code.label, f"it has device code for an unknown target, '{spelling}'")
    return target


def _modules(code: View) -> Iterator[View]:
    """Yield a bundle's one module, or the several that `ld -r` concatenated."""
    while code.size:
        if code.startswith(markers.BITCODE_MAGIC):
            size = _bitcode_size(code)
        elif code.startswith(markers.SPIRV_MAGIC):
            size = _spirv_size(code)
        elif code.startswith(elf.MAGIC):  # its section table comes last
            size = code.number(40, 8) + len(elf.Elf(code).table) or code.size
        elif code.size < 16 and not any(code.read()):
            return
        else:
            raise code.damaged("its device code is neither LLVM bitcode nor SPIR-V")
        yield code.part(0, size)
        code = code.part(size, code.size - size)


def _bitcode_size(code: View) -> int:
    offset = 4
    # A top-level block opens with the two bits 01 and gives its length in the next word.
    while offset < code.size and code.number(offset, 1) & 3 == 1:
        offset += 8 + 4 * code.number(offset + 4, 4)
    return offset


def _spirv_size(code: View) -> int:
    words = memoryview(code.read(0, code.size - code.size % 4)).cast("I")
    index = _SPIRV_HEADER_SIZE // 4
    while index < len(words) and words[index] not in _MAGIC_WORDS:
        if not words[index] >> 16:
            raise code.damaged("a SPIR-V instruction has no length")
        index += words[index] >> 16
    return 4 * index


def _offload_records(section: View) -> Iterator[Bundle]:
    """Yield the SYCL modules in the new offload driver's OffloadBinary records."""
    offset = 0
    while offset < section.size:
        record = section.part(offset, section.number(offset + 8, 8))
        version = record.number(4, 4)
        if not record.startswith(_OFFLOAD_MAGIC):
            raise section.damaged("an offload record has no header")
        if version not in (1, 2, 3):
            raise InputError(section.label, f"offload record version {version} is not supported")
        offset += record.size + -record.size % 8
        if version == 3 and record.number(32, 8):
            record = _decompressed(record)
        for index in range(1 if version == 1 else record.number(24, 8)):
            entry = record.number(16, 8) + index * _OFFLOAD_ENTRY_SIZE
            yield from _offload_entry(record, record.part(entry, _OFFLOAD_ENTRY_SIZE), version)


def with_other_modules(section: View, modules: Mapping[int, bytes]) -> bytes:
    """Return a section of offload records, with new content for the modules at these offsets."""
    result, offset = bytearray(), 0
    while offset < section.size:
        record = section.part(offset, section.number(offset + 8, 8))
        offset += record.size + -record.size % 8
        content, version = bytearray(record.read()), record.number(4, 4)
        if version == 3 and record.number(32, 8):
            raise InputError(section.label, "its offload records are compressed, so cannot change")
        for index in range(1 if version == 1 else record.number(24, 8)):
            entry = record.number(16, 8) + index * _OFFLOAD_ENTRY_SIZE
            start, size = record.number(entry + 24, 8), record.number(entry + 32, 8)
            if (module := modules.get(record.start + start)) is not None:
                content[start : start + size] = bytes(size)
                content += bytes(-len(content) % 8)
                struct.pack_into("<QQ", content, entry + 24, len(content), len(module))
                content += module
        content += bytes(-len(content) % 8)
        struct.pack_into("<Q", content, 8, len(content))
        result += content
    return bytes(result)


def _decompressed(record: View) -> View:
    """Expand an offload record. Its header stays uncompressed, and ends with the expanded size."""
    header = record.read(0, _OFFLOAD_V3_HEADER_SIZE)
    rest = record.part(len(header), record.size - len(header))
    decompress = compression.unzstd if rest.startswith(markers.ZSTD_MAGIC) else compression.inflate
    content = header + decompress(rest)
    if len(content) != record.number(32, 8):
        raise record.damaged("a compressed offload record does not have the size that it declares")
    return View.of_bytes(content, record.label)


def _offload_entry(record: View, entry: View, version: int) -> Iterator[Bundle]:
    if entry.number(2, 2) not in _SYCL_KINDS:
        return
    pair_size = 16 if version == 1 else 24
    pairs = record.part(entry.number(8, 8), entry.number(16, 8) * pair_size)
    strings = {
        record.string(pairs.number(at, 8)): record.string(pairs.number(at + 8, 8))
        for at in range(0, pairs.size, pair_size)
    }
    code = record.part(entry.number(24, 8), entry.number(32, 8))
    triple, arch = strings.get("triple", ""), strings.get("arch", "")
    # Kind 4 may be HIP's, whose modules name their compilation unit.
    if entry.number(2, 2) == 4 and triple.startswith("amdgcn") and code.find(b"__hip_cuid") >= 0:
        return
    # The driver sometimes labels an image with another triple's architecture.
    foreign = arch == "generic" or (triple.startswith("spir") and arch.startswith(("sm_", "gfx")))
    target = None if foreign else parse_recorded(f"{triple}-{arch}")
    for module in _modules(code):
        yield Bundle(target or _target(triple, code), module, strings.get("compile-opts", ""))
