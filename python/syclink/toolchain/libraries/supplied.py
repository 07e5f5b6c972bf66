"""Says which undefined symbols the toolchain, the driver or the SYCL runtime supplies."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from syclink import patterns
from syclink.formats.symbol_names import base_name, is_reserved
from syclink.targets.target import AMD_GPU, CPU, NVIDIA_GPU, DeviceTarget
from syclink.toolchain.libraries.opencl_builtins import is_opencl_builtin

if TYPE_CHECKING:
    from syclink.formats.images.symbols import ImageSymbols
    from syclink.formats.images.table import Image

# Prefixes of the symbols that the driver's compiler or the runtime defines when building SPIR-V.
_SPIRV_FAMILIES = (
    "__spirv_BuiltIn",  # the translator turns every other `__spirv_` name that exists into code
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
# The compiler rewrites calls to these, or a device library defines them.
_GPU_SOURCE_CALLS = ("vprintf", "printf", "malloc", "free")

_C_NAME = patterns.deferred(r"[a-z][a-z0-9_]*")
_FORTIFIED = patterns.deferred(r"__\w+_chk")
# The optimizer may turn printf into puts or putchar.
_PRINTING = ("printf", "puts", "putchar")


def unsupplied(images: "Sequence[tuple[Image, ImageSymbols]]") -> set[tuple[str, DeviceTarget]]:
    """Find the symbols that images leave undefined and that nothing will define at run time.

    An image's declared imports are left to the SYCL runtime, which also finds virtual functions in
    the other images, if this one says that it uses any.
    """
    entries = {(name, image.target) for image, _ in images for name in image.entries}
    return {
        (name, image.target)
        for image, symbols in images
        for name in symbols.undefined
        if not is_supplied(name, image.target) and (name not in image.imports or is_reserved(name))
        if not (image.virtual_sets and (name, image.target) in entries)
    }


def is_supplied(symbol: str, target: DeviceTarget) -> bool:
    """Say whether a symbol that is undefined in a finished image will be defined at run time.

    This ignores other images, which is where imports and virtual functions come from.
    """
    if target == CPU:
        # opencl-aot fails on a symbol that it cannot bind, so any that remain belong to its runtime
        # or to the C library, such as memcpy, fmod and __memcpy_chk.
        return True
    if target.is_intel_gpu:
        return symbol.startswith(_INTEL_PATCHES)
    if target.family == NVIDIA_GPU:
        return symbol in _NVIDIA_CALLS or symbol.startswith(_NVIDIA_FAMILIES)
    if target.family == AMD_GPU:
        return False  # a code object is linked in full
    return base_name(symbol).startswith(_SPIRV_FAMILIES) or is_opencl_builtin(symbol)


def may_be_supplied(symbol: str, target: DeviceTarget) -> bool:
    """Say whether a later step may define a symbol that no input's bitcode defines.

    This errs towards True, since `is_supplied` later checks the image. It does not know the
    ordinary names that the compiler's device libraries define, such as sinf.
    """
    if _FORTIFIED.fullmatch(symbol):
        return target == CPU
    if is_reserved(symbol):
        return True
    return is_opencl_builtin(symbol) if target.is_spir else symbol in _GPU_SOURCE_CALLS


def backend_can_judge(symbol: str, target: DeviceTarget) -> bool:
    """Say whether a function could be a builtin that only this target's backend knows.

    Intel's backends have more builtins than any list, and show at link time which ones they lack.
    """
    has_backend = target == CPU or target.is_intel_gpu
    return has_backend and bool(_C_NAME.fullmatch(base_name(symbol))) and not advice_for(symbol)


def runs_on_cpu_only(symbol: str, target: DeviceTarget) -> bool:
    """Say whether portable code that calls a symbol runs on the CPU device, and fails on a GPU.

    The CPU device binds such a call to the C library, where the function works as intended.
    """
    return target.family in ("spir64", "spirv64") and bool(_FORTIFIED.fullmatch(symbol))


def advice_for(symbol: str) -> str:
    """Say how to do without a host function that device code commonly calls by mistake."""
    if _FORTIFIED.fullmatch(symbol):
        return "_FORTIFY_SOURCE put this call here: add -Xarch_device -U_FORTIFY_SOURCE"
    if base_name(symbol).startswith("__spirv_"):
        return (
            "this compiler knows no such builtin for the target; if the device has it, use "
            f"--allow undefined-device-symbol:{symbol}"
        )
    if symbol in _PRINTING:
        return "call sycl::ext::oneapi::experimental::printf, or use a sycl::stream"
    return ""
