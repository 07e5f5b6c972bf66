"""Writes the tests' samples of bitcode. Those that exist are kept, since their digests are stored.

From the icpx on PATH, which must be 2025.3:

    ./dev run python tools/make_bitcode_samples.py icpx

From icpx 2026.2, whose front end is a library in a wheel, so that no driver is needed:

    pip install --prefix FOLDER 'intel-sycl-rt==2026.2.*'
    LD_LIBRARY_PATH=FOLDER/lib python tools/make_bitcode_samples.py jit FOLDER/lib/libsycl-jit.so

From the tools of upstream LLVM 23 and 24, which rewrite and pack the first command's samples:

    python tools/make_bitcode_samples.py upstream OPT_23 LLVM_OFFLOAD_BINARY_24
"""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "tests/sources"
FOLDER = ROOT / "tests/samples"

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
TARGETS = {"spir64": "spir64", "nvidia": "nvidia_gpu_sm_80", "amd": "amd_gpu_gfx90a"}
DRIVER_SAMPLES = {
    "plain": ("bitcode_symbols.cpp", "-O2"),
    "debug": ("bitcode_symbols.cpp", "-O0", "-g"),
    "kernel": ("bitcode_kernel.cpp", "-O2"),
}
COMPRESSION = {
    "plain": [],
    "zstd": ["--compress", "--compression-format=zstd"],
    "zlib": ["--compress", "--compression-format=zlib"],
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


def run_into(name: str, *command: str) -> None:
    """Run a command that writes a sample, unless the sample exists."""
    path = FOLDER / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        subprocess.run([*command, "-o", path], cwd=SOURCES, check=True)
        # Debug information records the command. Blanking its paths moves no offset.
        folders = b"|".join(re.escape(bytes(each)) for each in (ROOT, Path.home()))
        paths = re.compile(rb"(?:%b)/[\w./-]*" % folders)
        path.write_bytes(paths.sub(lambda found: b"_" * len(found[0]), path.read_bytes()))


def main(arguments: list[str]) -> None:
    match arguments:
        case ["icpx"]:
            for short, target in TARGETS.items():
                driver = ["icpx", "-fsycl", "-fsycl-device-only", f"-fsycl-targets={target}"]
                driver += ["-fno-sycl-libspirv", "-nogpulib", *COMMON]
                for name, words in DRIVER_SAMPLES.items():
                    run_into(f"icpx-2025.3/{name}-{short}.bc", *driver, *words)
        case ["jit", path]:
            library = ctypes.CDLL(path)
            for name, (source, *flags) in SAMPLES.items():
                if not (sample := FOLDER / f"icpx-2026.2/{name}.bc").exists():
                    sample.write_bytes(compile_source(library, SOURCES / source, COMMON + flags))
        case ["upstream", opt, packager]:
            original = FOLDER / "icpx-2025.3/plain-spir64.bc"
            run_into("llvm-23/plain.bc", opt, "--module-summary", str(original))
            image = f"--image=file={original},triple=spir64-unknown-unknown,kind=sycl"
            for name, flags in COMPRESSION.items():
                run_into(f"llvm-24/{name}.offload", packager, image, *flags)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
