"""Decompresses zlib, zstd and LZ4 data, within the size limits in `limits`."""

import zlib
from collections.abc import Callable, Iterator

from syclink import limits
from syclink.errors import InputError
from syclink.formats.files import View

_UNMEASURED_BYTES = 128 << 20
_ZLIB_INPUT_BYTES = 16 << 10  # zlib expands its input by at most about 1000 times
_MOST_LZ4_GROWTH, _LARGEST_LZ4_BLOCK = 255, 0x7E000000


def too_large(label: str, allowed: int) -> InputError:
    return InputError(label, f"its compressed data grows past the limit of {allowed} bytes")


def _within_limit(view: View, chunks: Callable[[], Iterator[bytes]], allowed: int) -> bytes:
    """Join decompressed chunks. Large data is measured first, so that a zip bomb uses no memory."""
    kept, size = [], 0
    for chunk in chunks():
        size += len(chunk)
        if size > allowed:
            raise too_large(view.label, allowed)
        if size <= _UNMEASURED_BYTES:
            kept.append(chunk)
    return b"".join(kept if size <= _UNMEASURED_BYTES else chunks())


def inflate(view: View, allowed: int = limits.MODULE_BYTES) -> bytes:
    def chunks() -> Iterator[bytes]:
        stream = zlib.decompressobj()
        for start in range(0, view.size, _ZLIB_INPUT_BYTES):
            yield stream.decompress(view.read(start, min(_ZLIB_INPUT_BYTES, view.size - start)))
        if not stream.eof:
            raise view.damaged("its compressed data ends early")

    try:
        return _within_limit(view, chunks, allowed)
    except zlib.error as error:
        raise view.damaged(str(error)) from None


def unzstd(view: View) -> bytes:
    import zstandard

    def chunks() -> Iterator[bytes]:
        return zstandard.ZstdDecompressor().read_to_iter(view.read(), write_size=1 << 20)

    try:
        return _within_limit(view, chunks, limits.MODULE_BYTES)
    except zstandard.ZstdError as error:
        raise view.damaged(str(error)) from None


def unlz4(view: View, size: int) -> bytes:
    """Decompress one LZ4 block, which does not record its own decompressed `size`."""
    from lz4 import block

    if size > (allowed := min(_MOST_LZ4_GROWTH * view.size, _LARGEST_LZ4_BLOCK)):
        raise too_large(view.label, allowed)
    try:
        return bytes(block.decompress(view.read(), uncompressed_size=size))
    except block.LZ4BlockError as error:
        raise view.damaged(str(error)) from None
