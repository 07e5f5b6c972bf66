"""What the compiler's device libraries define, and our fallbacks for what they lack."""

import glob
import os

from syclink import cache, process
from syclink.formats import bundles, markers
from syclink.formats.files import View
from syclink.formats.symbols import base_name
from syclink.scratch import Scratch, write_file
from syclink.targets.compat import best_for
from syclink.targets.target import AMD_GPU, NVIDIA_GPU, DeviceTarget
from syclink.toolchain import spelling
from syclink.toolchain.compiler import Compiler, fingerprint

_FALLBACK_FOLDER = os.path.join(os.path.dirname(__file__), "fallbacks")
_AMD_FALLBACKS = {
    "__spirv_GroupNonUniformBallot": "SYCLINK_BALLOT",
    "__spirv_GroupNonUniformBallotBitCount": "SYCLINK_BALLOT_BIT_COUNT",
}
_VENDORS = {NVIDIA_GPU: "NVIDIA GPUs", AMD_GPU: "AMD GPUs"}


def defined_by(compiler: Compiler, libraries: list[str], target: DeviceTarget) -> frozenset[str]:
    def find() -> tuple[list[str], list[str]]:
        with Scratch() as folder:
            files = [file for path in libraries for file in _bitcode(path, target, folder)]
            arguments = ["--defined-only", "--extern-only", "--format=just-symbols", *files]
            failure = f"the device libraries for {target} cannot be read"
            listing = compiler.run_tool("llvm-nm", arguments, failure).output if files else ""
        return sorted(set(listing.split())), libraries

    return frozenset(compiler.remember(["builtins", target.family, *libraries], find))


def _bitcode(library: str, target: DeviceTarget, folder: str) -> list[str]:
    """Older releases ship each library as a fat object, with one bundle for a whole family."""
    view = View.of_file(library)
    if view.startswith(markers.BITCODE_MAGIC):
        return [library]
    return [
        write_file(folder, "library.bc", bundle.code.read())
        for bundle in bundles.read_object(view).bundles
        if bundle.target.family == target.family or best_for(target, [bundle.target])
    ]


def vendors_with(compiler: Compiler, symbol: str) -> list[str]:
    found = []
    if base_name(symbol).startswith("__spirv_"):
        found.append("spir64 and Intel targets, whose drivers supply SPIR-V's builtins")
    for family, vendor in _VENDORS.items():
        target = DeviceTarget(family)
        root = glob.escape(compiler.library_folder)
        patterns = (f"clc/*l64-signed_char*{target.triple}.bc", f"devicelib-{target.triple}.bc")
        libraries = [path for pattern in patterns for path in glob.glob(f"{root}/{pattern}")]
        if symbol in defined_by(compiler, libraries, target):
            found.insert(0, vendor)
    return found


def has_fallback(symbol: str, target: DeviceTarget) -> bool:
    return target.family == AMD_GPU and base_name(symbol) in _AMD_FALLBACKS


def fallback_identity() -> str:
    files = sorted(glob.glob(f"{glob.escape(_FALLBACK_FOLDER)}/*.?pp"))
    return cache.key_of(*map(fingerprint, files))


def compile_fallback(compiler: Compiler, symbol: str, target: DeviceTarget, folder: str) -> bytes:
    """Compiled by the user's compiler, so that its bitcode is one that the same compiler reads."""
    output = write_file(folder, "fallback.o", b"")
    flags = [word for flag in spelling.target_flags([target]) for word in flag]
    command = [compiler.path, "-fsycl", *flags, "-O2", "-nogpulib", "-fno-sycl-libspirv", "-w"]
    command += [f'-D{_AMD_FALLBACKS[base_name(symbol)]}="{symbol}"', "-o", output]
    command += ["-c", os.path.join(_FALLBACK_FOLDER, "amd_ballot.cpp")]
    result = process.capture(command, compiler.environment | {"TMPDIR": folder})
    result.check(f"the fallback for {base_name(symbol)} did not compile for {target}")
    return bundles.read_object(View.of_file(output)).bundles[0].code.read()
