import struct
import zlib

import pytest
import zstandard
from support.bitcode import SAMPLES, sample
from syclink.errors import InputError
from syclink.formats.elf.writer import NewSection, write_object
from syclink.formats.files import View
from syclink.formats.objects import archive, bundles
from syclink.formats.source_names import demangle
from syclink.formats.stored import interface
from syclink.formats.stored.kernel_print import KernelPrint
from syclink.targets.target import SPIR64

BITCODE = b"BC\xc0\xde" + struct.pack("<II", 0x35, 1) + b"body"


def view(content):
    return View.of_bytes(content, "file")


def binary_bundle():
    name = b"sycl-spir64-unknown-unknown"
    header = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack(
        "<QQQQ", 1, 56 + len(name), len(BITCODE), len(name)
    )
    return header + name + BITCODE


@pytest.mark.parametrize(
    ("version", "header_size", "method", "compress"),
    [(1, 20, 0, zlib.compress), (2, 24, 1, zstandard.compress), (3, 32, 1, zstandard.compress)],
)
def test_compressed_bundles(version, header_size, method, compress):
    header = struct.pack("<4sHH", b"CCOB", version, method).ljust(header_size, b"\0")
    (bundle,) = bundles.read_object(view(header + compress(binary_bundle()))).bundles
    assert (bundle.target, bundle.code.read()) == (SPIR64, BITCODE)


def offloaded(content):
    return bundles.read_object(view(write_object([NewSection(".llvm.offloading", 0, content)])))


def test_offload_records_of_version_3():
    records = [(SAMPLES / f"llvm-24/{n}.offload").read_bytes() for n in ("zstd", "plain", "zlib")]
    found = offloaded(b"".join(each + bytes(-len(each) % 8) for each in records)).bundles
    expected = SPIR64, sample("plain-spir64", "icpx-2025.3").read()
    assert [(bundle.target, bundle.code.read()) for bundle in found] == [expected] * 3
    with pytest.raises(InputError, match="size that it declares"):
        offloaded(records[0][:32] + struct.pack("<Q", 99) + records[0][40:])


def test_archive_names():
    def entry(name, body):
        return f"{name:<48}{len(body):<10}`\n".encode() + body + b"\n" * (len(body) % 2)

    content = b"!<arch>\n" + entry("/", b"index") + entry("//", b"a long name.o/\n")
    content += entry("a.o/", b"1") + entry("/0", b"22") + entry("#1/4", b"bsd\x00333")
    found = [(name, member.read()) for name, member in archive.members(view(content))]
    assert found == [("a.o", b"1"), ("a long name.o", b"22"), ("bsd", b"333")]


def test_interface_round_trip():
    kernels = {
        "K": KernelPrint("d", "n", "o", "k.cpp:1:2", True, "s", ("f",), ("a",), {"10": 1}, True)
    }
    original = interface.Interface(
        "icpx", {SPIR64: interface.Offer({"f": "guard"}, kernels, False)}
    )
    content = interface.encode(original, {SPIR64: BITCODE})
    decoded, blobs = interface.decode(view(content))
    assert decoded == original
    assert zlib.decompress(blobs[SPIR64].read()) == BITCODE
    assert (
        interface.guarded_function(interface.guard_symbol("a_b", "0" * 32, "libscale.so")) == "a_b"
    )


@pytest.mark.parametrize(
    "manifest", [b"[]", b"{}", b'{"targets": {"spir64": 1}}', b"[" * 100_000, b"\xff"]
)
def test_garbled_manifest(manifest):
    packed = zlib.compress(manifest)
    with pytest.raises(InputError, match="garbled"):
        interface.decode(view(struct.pack("<8sIIQ", b"SYCLINK", 1, 0, len(packed)) + packed))


def test_demangling():
    names = ["_Z5scalei", "_ZTS4Blur", "plain", "_Znonsense"]
    assert list(map(demangle, names)) == ["scale(int)", "Blur", "plain", "_Znonsense"]
