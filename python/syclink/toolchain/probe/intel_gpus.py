"""Finds the ocloc that the driver would run for Intel GPUs, and caches facts about it."""

from collections.abc import Sequence

from syclink import process
from syclink.driver import flag_table as table
from syclink.driver.device_flags import DeviceFlags
from syclink.driver.line import Argument, flatten
from syclink.errors import ToolError
from syclink.targets.intel_devices import split_list
from syclink.targets.parse import parse_intel_device
from syclink.targets.tables import INTEL_GPU_NAMES
from syclink.targets.target import INTEL_GPU, DeviceTarget, names
from syclink.toolchain.probe.compiler import Compiler

OCLOC_ADVICE = "install ocloc (the package intel-ocloc or intel-opencl-icd)"


def find_ocloc(compiler: Compiler, flags: Sequence[Argument]) -> str | None:
    """Return the path of the ocloc that the driver would run, given these flags."""
    words = flatten(flag for flag in flags if table.has(flag, table.TOOLCHAIN))

    def find() -> tuple[str | None, list[str]]:
        command = [compiler.path, *words, "-print-prog-name=ocloc"]
        answer = process.capture(command, compiler.environment)
        return process.find_program(answer.output.strip()), compiler.search_paths(["ocloc"], flags)

    path: str | None = compiler.remember(["path of ocloc", *words], find)
    return path


def require_ocloc(compiler: Compiler, flags: DeviceFlags) -> None:
    """Raise if a named target needs ocloc and it is missing. A compile would not detect that."""
    intel_targets = [t for t in flags.targets if t.is_intel_gpu]
    if intel_targets and find_ocloc(compiler, flags.common) is None:
        raise ToolError(
            f"cannot link for {names(intel_targets)}: ocloc is not on PATH; {OCLOC_ADVICE}"
        )


def gen_devices(compiler: Compiler, flags: DeviceFlags) -> tuple[DeviceTarget, ...]:
    """Return the GPUs that spir64_gen is built for.

    Only ocloc knows PCI IDs, and which GPUs of a range it supports. If it is missing or refuses the
    list, Syclink's tables are used, and building a spir64_gen unit will report the error.
    """
    text = flags.gen_device_list
    is_plain = all(parse_intel_device(item).arch in INTEL_GPU_NAMES for item in split_list(text))
    if is_plain or (ocloc := find_ocloc(compiler, flags.common)) is None:
        return flags.gen_devices

    def find() -> tuple[list[str], list[str]]:
        from syclink.toolchain.probe.ocloc import devices_named

        try:
            devices = devices_named(ocloc, text)
        except ToolError:
            devices = flags.gen_devices
        loaded, watched = ocloc_files(compiler, ocloc, text)
        return [device.arch for device in devices], [ocloc, *loaded, *watched]

    return tuple(DeviceTarget(INTEL_GPU, a) for a in compiler.remember(["GPUs", ocloc, text], find))


def ocloc_files(compiler: Compiler, path: str, device: str) -> tuple[list[str], list[str]]:
    """Return the libraries that do ocloc's work, and the paths to watch for replacements."""

    def find() -> tuple[list[list[str]], list[str]]:
        from syclink.toolchain.probe.ocloc import loaded_files

        loaded, watched = loaded_files(path, device)
        return [loaded, watched], [path, *loaded, *watched]

    loaded, watched = compiler.remember(["files of ocloc", path, device], find)
    return loaded, watched
