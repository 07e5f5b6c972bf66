"""Damaged copies of real files give a result or an InputError, and nothing else."""

import random
import resource
import struct
import sys
import zipfile
import zlib
from pathlib import Path

import pytest
import zstandard
from support.commands import ROOT, run
from support.fuzzing import ROUNDS, damage
from syclink.audit import comparison, comparison_text, description, resource_table
from syclink.audit.checks import Checker
from syclink.audit.contents import read_contents
from syclink.audit.gather import Binary, all_binaries
from syclink.cache.store import Cache
from syclink.errors import InputError, SyclinkError
from syclink.formats import compression, elf
from syclink.formats.elf.writer import NewSection, write_object
from syclink.formats.files import View
from syclink.formats.images.table import read_images
from syclink.formats.objects import archive, bundles
from syclink.formats.stored import interface
from syclink.inputs.catalog import Catalog
from syclink.linkline import ld
from syclink.summary import workers

LIBRARY = ROOT / "tests/stored/package-1/lib/libscale.so"
MARKED = ROOT / "tests/stored/mark-1.so"
ARCHIVE = ROOT / "tests/stored/prelinked-1.a"


def members():
    return [member.read() for _, member in archive.members(View.of_file(str(ARCHIVE)))]


def read_as_a_link_does(path):
    for blob in Catalog(ld.LdLine([path]).inputs()).code.values():
        blob.read()


def read_as_an_audit_does(path):
    view = View.of_file(path)
    if elf.is_native(view) and elf.Elf(view).type != elf.RELOCATABLE:
        contents = read_contents(Binary.at(path), Cache())
        description.describe(contents)
        list(Checker([contents], [], Cache(), require_syclink=True).findings())
        list(resource_table.rows_of(contents))
        builds = comparison.read_build(path, path), comparison.read_build(str(LIBRARY), "")
        for pair in (builds, builds[::-1]):
            comparison_text.as_text(comparison.compare(*pair))
    elif elf.is_native(view):
        read_images(elf.Elf(view))


@pytest.mark.parametrize("sample", range(5))
def test_containers(sample):
    content = [LIBRARY.read_bytes(), ARCHIVE.read_bytes(), MARKED.read_bytes(), *members()][sample]
    generator = random.Random(sample)
    refused = 0
    for _ in range(ROUNDS):
        Path("input").write_bytes(damage(content, generator))
        for read in (read_as_a_link_does, read_as_an_audit_does):
            try:
                read("input")
            except InputError as error:
                assert str(error).startswith("input")
                refused += 1
    assert 0 < refused < 2 * ROUNDS


def test_bitcode():
    _, blobs = interface.read(elf.Elf(View.of_file(str(LIBRARY))))
    content = compression.inflate(next(iter(blobs.values())))
    generator = random.Random(9)
    refused = 0
    for _ in range(ROUNDS // 10):
        damaged = bytes(damage(content, generator))
        try:
            workers.summarize_all([workers.Job("input", len(damaged), lambda d=damaged: d)], 1)
        except SyclinkError as error:
            assert str(error).startswith("input: truncated or corrupt")
            refused += 1
    assert refused


def test_offload_records():
    code = b"BC\xc0\xde" + struct.pack("<II", 0x35, 0)
    record = struct.pack("<4sIQQQ", b"\x10\xff\x10\xad", 1, 116, 32, 40)
    record += struct.pack("<HHIQQQQQQ", 2, 8, 0, 72, 1, 104, len(code), 88, 95)
    record += b"triple\0spir64\0\0\0" + code

    def read(content):
        packed = write_object([NewSection(".llvm.offloading", 0, bytes(content))])
        return bundles.read_object(View.of_bytes(packed, "input")).bundles

    assert [bundle.code.read() for bundle in read(record)] == [code]
    generator = random.Random(10)
    for _ in range(ROUNDS):
        try:
            assert len(read(damage(record, generator))) <= 1
        except InputError as error:
            assert str(error).startswith("input")


def zeros(compressor, gibibytes):
    return (
        b"".join(compressor.compress(bytes(1 << 20)) for _ in range(int(gibibytes * 1024)))
        + compressor.flush()
    )


@pytest.mark.full
def test_bombs_are_refused_under_a_cap_on_memory_and_time():
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (700 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    header = struct.pack("<4sHH", b"CCOB", 2, 1).ljust(24, b"\0")
    Path("zstd.o").write_bytes(header + zeros(zstandard.ZstdCompressor().compressobj(), 4))
    header = struct.pack("<4sHH", b"CCOB", 1, 0).ljust(20, b"\0")
    stream = zlib.compressobj()
    first, more = (stream.compress(bytes(1 << 20)) + stream.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    Path("zlib.o").write_bytes(header + first + more * 4096)
    with zipfile.ZipFile("bomb.whl", "w", zipfile.ZIP_BZIP2) as wheel:
        wheel.writestr("big.so", elf.MAGIC + bytes(1 << 20))
        wheel.getinfo("big.so").file_size = 17 << 30
    for name in ("zstd.o", "zlib.o", "bomb.whl"):
        message = run(
            sys.executable, "-m", "syclink", "check", name, preexec_fn=cap, status=1
        ).stderr
        assert name in message
        assert "past the limit" in message


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA])
def test_wheel_with_a_damaged_stream(method):
    with zipfile.ZipFile("a.whl", "w", method) as wheel:
        wheel.writestr("a.so", elf.MAGIC + bytes(range(256)))
    content = Path("a.whl").read_bytes()
    Path("a.whl").write_bytes(content[:34] + b"\xff" * 2 + b"\5\0" + b"\xff" * 8 + content[46:])
    with pytest.raises(InputError, match="not a readable wheel"):
        list(all_binaries(["a.whl"], ".", "check"))
