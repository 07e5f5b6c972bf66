"""Says which undefined symbols the toolchain, the driver or the SYCL runtime supplies."""

import re
from collections.abc import Sequence

from syclink.formats.images.table import Image
from syclink.formats.images.undefined_symbols import undefined_symbols
from syclink.formats.symbol_names import base_name, is_reserved
from syclink.targets.target import AMD_GPU, CPU, INTEL_GPU, NVIDIA_GPU, SPIR64_GEN, DeviceTarget

# What a driver's compiler knows, or the runtime links in, when it builds SPIR-V.
_SPIRV_FAMILIES = (
    "__spirv_",
    "__builtin_spirv_",
    "__builtin_IB_",  # Intel's graphics compiler
    "llvm.",  # with ESIMD's llvm.genx
    "__devicelib_",
    "__itt_",
    "__asan_",
    "__msan_",
    "__tsan_",
    "__Asan",
    "__Msan",
    "__Tsan",
)
# What Intel's GPU driver patches into machine code as it loads it.
_INTEL_PATCHES = ("__INTEL_", "INTEL_PATCH_", "__SubDeviceID", "__MaxHWThreadIDPerSubDevice")
# PTX's system calls, and what CUDA's driver fills in.
_NVIDIA_CALLS = ("vprintf", "malloc", "free", "__assertfail")
_NVIDIA_FAMILIES = (".nv.", "__cuda_syscall", "__UDT", "__UFT")
# The compiler rewrites these, or a device library has them.
_GPU_SOURCE_CALLS = ("vprintf", "printf", "malloc", "free")

_FORTIFIED = re.compile(r"__\w+_chk")
# The optimizer turns a printf into either of the others.
_PRINTING = ("printf", "puts", "putchar")

# OpenCL C's builtins, which code declares by hand. Those named by a common word, such as dot or
# step, are left out: a program's own missing function of that name must not pass for one.
_OPENCL_BUILTIN = re.compile(
    r"""
    (intel_)?(sub_group|work_group)_\w+
    | intel_(convert|get|atomic)_\w+
    | get_(global|local|enqueued_local|group|sub_group|max_sub_group|sub_group_local)
        _(id|size|linear_id|offset)
    | get_(num_groups|(enqueued_)?num_sub_groups|work_dim|sub_group_(eq|ge|gt|le|lt)_mask)
    | barrier | (read_|write_)?mem_fence | atomic_work_item_fence
    | async_work_group_(strided_)?copy | wait_group_events
    | atom(ic)?_(add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor)
    | atomic_(load|store|exchange|compare_exchange_(strong|weak)|fetch_[a-z]+)(_explicit)?
    | v(load|store)(a?_half\d*|\d+)(_rt[enpz])?
    | convert_(u?(char|short|int|long)|half|float|double)\d*(_sat)?(_rt[enpz])?
    | (native|half)_(cos|sin|tan|divide|recip|powr|r?sqrt|(exp|log)(2|10)?)
    | (read|write)_image(f|h|i|ui)
    """,
    re.VERBOSE,
)


def unsupplied(images: Sequence[Image]) -> set[tuple[str, DeviceTarget]]:
    """Find the symbols that images leave undefined, with no prospect of a definition.

    What an image lists as an import is left to the SYCL runtime, which also finds virtual
    functions in the other images.
    """
    entries = {(name, image.target) for image in images for name in image.entries}
    return {
        (name, image.target)
        for image in images
        for name in undefined_symbols(image) or ()
        if not is_supplied(name, image.target) and (name not in image.imports or is_reserved(name))
    } - entries


def is_supplied(symbol: str, target: DeviceTarget) -> bool:
    """Say whether a symbol that a finished image leaves undefined is there when the image runs.

    Other images are not considered. Imports and virtual functions come from those.
    """
    if target == CPU:
        # opencl-aot fails on a symbol that it cannot bind. Those that are left are its runtime's,
        # or the C library's, such as memcpy, fmod and __memcpy_chk.
        return True
    if target == SPIR64_GEN or target.family == INTEL_GPU:
        return symbol.startswith(_INTEL_PATCHES)
    if target.family == NVIDIA_GPU:
        return symbol in _NVIDIA_CALLS or symbol.startswith(_NVIDIA_FAMILIES)
    if target.family == AMD_GPU:
        return False  # a code object is linked in full
    return base_name(symbol).startswith(_SPIRV_FAMILIES) or _is_opencl_builtin(symbol)


def may_be_supplied(symbol: str, target: DeviceTarget) -> bool:
    """Say whether a reference in bitcode that no input defines may still be met by a later step.

    This is lenient, since `is_supplied` has the last word. It does not know the ordinary names
    that the compiler's device libraries define, such as sinf.
    """
    if _FORTIFIED.fullmatch(symbol):
        return target == CPU
    if is_reserved(symbol):
        return True
    return _is_opencl_builtin(symbol) if target.is_spir else symbol in _GPU_SOURCE_CALLS


def runs_on_cpu_only(symbol: str, target: DeviceTarget) -> bool:
    """Say whether portable code that calls a symbol runs on the CPU device, and fails on a GPU.

    That device binds the call to the C library, and these functions do there what was meant.
    """
    return target.family in ("spir64", "spirv64") and bool(_FORTIFIED.fullmatch(symbol))


def advice_for(symbol: str) -> str:
    """Say how to do without a host function that device code commonly calls by mistake."""
    if _FORTIFIED.fullmatch(symbol):
        return "_FORTIFY_SOURCE put this call here: add -Xarch_device -U_FORTIFY_SOURCE"
    if symbol in _PRINTING:
        return "call sycl::ext::oneapi::experimental::printf, or use a sycl::stream"
    return ""


def _is_opencl_builtin(symbol: str) -> bool:
    return _OPENCL_BUILTIN.fullmatch(base_name(symbol)) is not None
