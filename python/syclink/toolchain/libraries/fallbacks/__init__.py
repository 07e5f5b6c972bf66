"""Syclink's own definitions of builtins that the compiler's device libraries lack."""

import functools
import glob
import os

from syclink import process
from syclink.cache.entries import MODULES
from syclink.cache.keys import file_digest, key_of
from syclink.driver.line import flatten
from syclink.formats.files import View
from syclink.formats.objects import bundles
from syclink.formats.symbol_names import base_name
from syclink.scratch import write_file
from syclink.targets.target import AMD_GPU, DeviceTarget
from syclink.toolchain.probe import spelling, tool_output
from syclink.toolchain.probe.compiler import Compiler

_FALLBACK_FOLDER = os.path.dirname(__file__)
_AMD_FALLBACKS = {
    "__spirv_GroupNonUniformBallot": "SYCLINK_BALLOT",
    "__spirv_GroupNonUniformBallotBitCount": "SYCLINK_BALLOT_BIT_COUNT",
}


def has_fallback(symbol: str, target: DeviceTarget) -> bool:
    return target.family == AMD_GPU and base_name(symbol) in _AMD_FALLBACKS


@functools.cache
def fallback_identity() -> str:
    """Hash the sources of our fallbacks, for cache keys."""
    files = sorted(glob.glob(f"{glob.escape(_FALLBACK_FOLDER)}/*.?pp"))
    return key_of(*map(file_digest, files))


def fallback_bitcode(compiler: Compiler, symbol: str, target: DeviceTarget, folder: str) -> bytes:
    """Return the bitcode of our fallback for a builtin, compiling it if it is not cached."""
    key = key_of(fallback_identity(), symbol, str(target), compiler.producer)
    make = functools.partial(_compile, compiler, symbol, target, folder)
    return compiler.cache.get_or_make(MODULES, key, make, f"the fallback for {symbol}")


def _compile(compiler: Compiler, symbol: str, target: DeviceTarget, folder: str) -> bytes:
    """Compile our fallback for a builtin to bitcode, with the compiler that will read it."""
    output = write_file(folder, "fallback.o", b"")
    flags = flatten([*spelling.target_flags([target]), *compiler.old_driver_flags])
    command = [compiler.path, "-fsycl", *flags, "-O2", "-nogpulib", "-fno-sycl-libspirv", "-w"]
    command += [f'-D{_AMD_FALLBACKS[base_name(symbol)]}="{symbol}"', "-o", output]
    command += ["-c", os.path.join(_FALLBACK_FOLDER, "amd_ballot.cpp")]
    result = process.capture(command, compiler.environment | {"TMPDIR": folder})
    failure = f"the fallback for {base_name(symbol)} did not compile for {target}"
    result.check(failure)
    tool_output.read_code(output, failure, compiler.path)
    return bundles.read_object(View.of_file(output)).bundles[0].code.read()
