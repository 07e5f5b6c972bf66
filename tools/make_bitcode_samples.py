"""Writes the tests' samples of bitcode from icpx 2026.2, which is newer than llvmlite.

That release's front end is a library in a wheel, so no driver is needed:

    pip install --prefix FOLDER 'intel-sycl-rt==2026.2.*'
    LD_LIBRARY_PATH=FOLDER/lib python tools/make_bitcode_samples.py FOLDER/lib/libsycl-jit.so
"""

import ctypes
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "tests/sources"
FOLDER = ROOT / "tests/samples/icpx-2026.2"

# The driver passes the first by default. The second keeps this folder out of debug information.
COMMON = ["-fdenormal-fp-math=preserve-sign", "-fdebug-compilation-dir=.", "-w"]
SAMPLES = {
    "plain": ("bitcode_symbols.cpp", "-O2"),
    "edited": ("bitcode_symbols.cpp", "-O2", "-DFACTOR=5", '-DTEXT="n=%d; preds = %x"'),
    "ahead": ("bitcode_symbols.cpp", "-O2", "-DAHEAD"),
    "debug": ("bitcode_symbols.cpp", "-O0", "-g"),
    "debug-shifted": ("bitcode_symbols.cpp", "-O0", "-g", "-DSHIFT"),
    "kernel": ("bitcode_kernel.cpp", "-O2"),
}
_SPIRV = 2


class _File(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char_p), ("text", ctypes.c_char_p))


class _Span(ctypes.Structure):
    _fields_ = (("start", ctypes.c_void_p), ("count", ctypes.c_size_t))


class _Result(ctypes.Structure):
    """The start of the library's RTCResult, with room for the rest."""

    _fields_ = (
        ("before", ctypes.c_uint64 * 4),
        ("bitcode", _Span),
        ("log", ctypes.c_char_p),
        ("after", ctypes.c_uint64 * 25),
    )


def compile_source(library: ctypes.CDLL, source: Path, flags: list[str]) -> bytes:
    """Return the bitcode of a source's device code, as it is before any link."""
    function = library.compileSYCL
    function.argtypes = (_File, _Span, _Span, _Span, ctypes.c_bool, ctypes.c_uint32)
    function.restype = _Result
    words = (ctypes.c_char_p * len(flags))(*(flag.encode() for flag in flags))
    file = _File(source.name.encode(), source.read_bytes())
    arguments = _Span(ctypes.addressof(words), len(flags))
    result = function(file, _Span(), arguments, _Span(), True, _SPIRV)
    if not result.bitcode.count:
        sys.exit(f"{source.name} did not compile:\n{(result.log or b'').decode(errors='replace')}")
    return ctypes.string_at(result.bitcode.start, result.bitcode.count)


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        sys.exit(__doc__)
    library = ctypes.CDLL(arguments[0])
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, (source, *flags) in SAMPLES.items():
        content = compile_source(library, SOURCES / source, COMMON + flags)
        (FOLDER / f"{name}.bc").write_bytes(content)


if __name__ == "__main__":
    main(sys.argv[1:])
