"""What the compiler's device libraries define, and our fallbacks for what they lack."""

import functools
import glob
import os

from syclink import process
from syclink.cache.keys import file_digest, key_of
from syclink.errors import InputError
from syclink.formats import bundles, markers
from syclink.formats.files import View
from syclink.formats.symbols import base_name
from syclink.scratch import Scratch, write_file
from syclink.targets.compat import best_for
from syclink.targets.target import AMD_GPU, NVIDIA_GPU, DeviceTarget
from syclink.toolchain import spelling
from syclink.toolchain.bitcode_tools import BitcodeTools
from syclink.toolchain.library_symbols import LinkSymbols, library_symbols
from syclink.toolchain.probe import Probe

_FALLBACK_FOLDER = os.path.join(os.path.dirname(__file__), "fallbacks")
_AMD_FALLBACKS = {
    "__spirv_GroupNonUniformBallot": "SYCLINK_BALLOT",
    "__spirv_GroupNonUniformBallotBitCount": "SYCLINK_BALLOT_BIT_COUNT",
}
_VENDORS = {NVIDIA_GPU: "NVIDIA GPUs", AMD_GPU: "AMD GPUs"}
# For NVIDIA and AMD these come from the device libraries alone. Other reserved names, and all of
# them for SPIR-V, are the backend's or the driver's to supply.
_LIBRARY_BUILTINS = ("__spirv_", "__clc_", "__imf_", "__devicelib_")
# The first prefix that fits names the feature.
_FEATURES = (
    ("__spirv_GroupNonUniformBallotBitCount", "ballot and fragment groups (get_ballot_group)"),
    ("__spirv_GroupNonUniformBallot", "group_ballot and sub-group masks"),
    ("__spirv_GroupNonUniformShuffle", "sub-group shuffles"),
    ("__spirv_GroupNonUniform", "algorithms on non-uniform groups"),
    ("__spirv_SubgroupShuffle", "sub-group shuffles"),
    ("__spirv_SubgroupBlock", "sub-group loads and stores"),
    ("__spirv_GroupAsyncCopy", "async_work_group_copy"),
    ("__spirv_Group", "group algorithms"),
    ("__spirv_Atomic", "atomic_ref"),
    ("__spirv_Image", "images"),
    ("__spirv_SampledImage", "sampled images"),
    ("__spirv_JointMatrix", "joint_matrix"),
    ("__spirv_CooperativeMatrix", "joint_matrix"),
    ("__spirv_ReadClock", "the clock extension"),
    ("__spirv_ControlBarrier", "group barriers"),
    ("__spirv_Convert", "vec::convert and bfloat16 conversions"),
    ("__spirv_ocl_", "a sycl:: maths function"),
    ("__imf_", "sycl::ext::intel::math"),
    ("__devicelib_", "the C and C++ library in device code"),
)


def must_come_from_library(symbol: str, target: DeviceTarget) -> bool:
    """Say whether a symbol is a builtin that only the device libraries can supply."""
    return not target.is_spir and base_name(symbol).startswith(_LIBRARY_BUILTINS)


def feature_of(symbol: str) -> str:
    """Name the SYCL feature that uses a builtin. Empty if it is not known."""
    return next((text for prefix, text in _FEATURES if base_name(symbol).startswith(prefix)), "")


def defined_by(probe: Probe, libraries: list[str], target: DeviceTarget) -> frozenset[str]:
    """Return the symbols that these device libraries define for a target."""

    def find() -> tuple[list[str], list[str]]:
        modules = (module for path in libraries for module in _bitcode(path, target))
        names = {name for module in modules for name in _symbols_of(probe, module).defined}
        return sorted(names), libraries

    return frozenset(probe.remember(["builtins", target.family, *libraries], find))


def _symbols_of(probe: Probe, module: View) -> LinkSymbols:
    """Read a library's symbols. NVIDIA's is so old that the compiler has to rewrite it first."""
    try:
        return library_symbols(module.read())
    except InputError:
        with Scratch() as folder:
            tools = BitcodeTools(probe, folder, f"{module.label} cannot be read")
            rewritten = tools.join([module.read()])
        return library_symbols(rewritten)


def _bitcode(library: str, target: DeviceTarget) -> list[View]:
    """Return a device library's bitcode. Older releases ship fat objects."""
    view = View.of_file(library)
    if view.startswith(markers.BITCODE_MAGIC):
        return [view]
    return [
        bundle.code
        for bundle in bundles.read_object(view).bundles
        if bundle.target.family == target.family or best_for(target, [bundle.target])
    ]


def vendors_with(probe: Probe, symbol: str) -> list[str]:
    """Name, for a message, the devices for which the compiler has a builtin."""
    found = []
    if base_name(symbol).startswith("__spirv_"):
        found.append("spir64 and Intel targets, whose drivers supply SPIR-V's builtins")
    for family, vendor in _VENDORS.items():
        target = DeviceTarget(family)
        root = glob.escape(probe.library_folder)
        patterns = (f"clc/*l64-signed_char*{target.triple}.bc", f"devicelib-{target.triple}.bc")
        libraries = [path for pattern in patterns for path in glob.glob(f"{root}/{pattern}")]
        if symbol in defined_by(probe, libraries, target):
            found.insert(0, vendor)
    return found


def has_fallback(symbol: str, target: DeviceTarget) -> bool:
    return target.family == AMD_GPU and base_name(symbol) in _AMD_FALLBACKS


@functools.cache
def fallback_identity() -> str:
    """Hash the sources of our fallbacks, for cache keys."""
    files = sorted(glob.glob(f"{glob.escape(_FALLBACK_FOLDER)}/*.?pp"))
    return key_of(*map(file_digest, files))


def compile_fallback(probe: Probe, symbol: str, target: DeviceTarget, folder: str) -> bytes:
    """Compile our fallback for a builtin to bitcode, with the compiler that will read it."""
    output = write_file(folder, "fallback.o", b"")
    flags = [
        word
        for flag in (*spelling.target_flags([target]), *probe.old_driver_flags)
        for word in flag
    ]
    command = [probe.path, "-fsycl", *flags, "-O2", "-nogpulib", "-fno-sycl-libspirv", "-w"]
    command += [f'-D{_AMD_FALLBACKS[base_name(symbol)]}="{symbol}"', "-o", output]
    command += ["-c", os.path.join(_FALLBACK_FOLDER, "amd_ballot.cpp")]
    result = process.capture(command, probe.environment | {"TMPDIR": folder})
    result.check(f"the fallback for {base_name(symbol)} did not compile for {target}")
    return bundles.read_object(View.of_file(output)).bundles[0].code.read()
