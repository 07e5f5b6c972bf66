"""Decompresses zlib, zstd and LZ4 data, within the size limits in `limits`."""

import zlib

from syclink import limits
from syclink.errors import InputError
from syclink.formats.files import View

_LARGEST_LZ4_BLOCK = 0x7E000000


def largest_allowed(compressed_size: int, most: int = limits.MODULE_BYTES) -> int:
    return min(most, max(limits.RATIO_FREE_BYTES, compressed_size * limits.COMPRESSION_RATIO))


def too_large(label: str, allowed: int) -> InputError:
    return InputError(label, f"its compressed data grows past the limit of {allowed} bytes")


def inflate(view: View, most: int = limits.MODULE_BYTES) -> bytes:
    allowed = largest_allowed(view.size, most)
    stream = zlib.decompressobj()
    try:
        data = stream.decompress(view.read(), allowed + 1)
    except zlib.error as error:
        raise view.damaged(str(error)) from None
    if len(data) > allowed:
        raise too_large(view.label, allowed)
    if not stream.eof:
        raise view.damaged("its compressed data ends early")
    return data


def unzstd(view: View) -> bytes:
    import zstandard

    allowed = largest_allowed(view.size)
    reader = zstandard.ZstdDecompressor().stream_reader(view.read())
    data = bytearray()
    try:
        while chunk := reader.read(1 << 20):
            data += chunk
            if len(data) > allowed:
                raise too_large(view.label, allowed)
    except zstandard.ZstdError as error:
        raise view.damaged(str(error)) from None
    return bytes(data)


def unlz4(view: View, size: int) -> bytes:
    """Decompress one LZ4 block, which does not record its own decompressed `size`."""
    from lz4 import block

    if size > (allowed := min(largest_allowed(view.size), _LARGEST_LZ4_BLOCK)):
        raise too_large(view.label, allowed)
    try:
        return bytes(block.decompress(view.read(), uncompressed_size=size))
    except block.LZ4BlockError as error:
        raise view.damaged(str(error)) from None
