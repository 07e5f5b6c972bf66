"""Asks about the ocloc that the driver would run for Intel GPUs."""

from collections.abc import Sequence

from syclink import process
from syclink.errors import ToolError
from syclink.targets.intel_devices import split_list
from syclink.targets.parse import parse_intel_device
from syclink.targets.tables import INTEL_GPU_NAMES
from syclink.targets.target import INTEL_GPU, SPIR64_GEN, DeviceTarget, names
from syclink.toolchain import driver_options as table
from syclink.toolchain.device_flags import DeviceFlags
from syclink.toolchain.driver_line import Argument, flatten
from syclink.toolchain.probe import Probe
from syclink.toolchain.tool_files import ocloc_files, places_for

OCLOC_ADVICE = "install ocloc (the package intel-ocloc or intel-opencl-icd)"


def find_ocloc(probe: Probe, flags: Sequence[Argument]) -> str | None:
    """Return the path of the ocloc that the driver would run, given these flags."""
    words = flatten(flag for flag in flags if table.has(flag, table.TOOLCHAIN))

    def find() -> tuple[str | None, list[str]]:
        answer = process.capture([probe.path, *words, "-print-prog-name=ocloc"], probe.environment)
        return process.find_program(answer.output.strip()), places_for(probe, ["ocloc"], flags)

    path: str | None = probe.remember(["path of ocloc", *words], find)
    return path


def require_ocloc(probe: Probe, flags: DeviceFlags) -> None:
    """Raise if a named target needs ocloc and there is none. Compiling for it would not tell."""
    needy = [t for t in flags.targets if t == SPIR64_GEN or t.family == INTEL_GPU]
    if needy and find_ocloc(probe, flags.common) is None:
        raise ToolError(f"cannot link for {names(needy)}: ocloc is not on PATH; {OCLOC_ADVICE}")


def gen_devices(probe: Probe, flags: DeviceFlags) -> tuple[DeviceTarget, ...]:
    """Return the GPUs that spir64_gen is built for.

    Only ocloc knows PCI IDs, and which GPUs of a range it still builds for. Where it is missing or
    refuses the list, our tables answer, and a unit for spir64_gen will fail with the reason.
    """
    text = flags.gen_device_list
    is_plain = all(parse_intel_device(item).arch in INTEL_GPU_NAMES for item in split_list(text))
    if is_plain or (ocloc := find_ocloc(probe, flags.common)) is None:
        return flags.gen_devices

    def find() -> tuple[list[str], list[str]]:
        from syclink.toolchain.ocloc import devices_named

        try:
            devices = devices_named(ocloc, text)
        except ToolError:
            devices = flags.gen_devices
        loaded, watched = ocloc_files(probe, ocloc, text)
        return [device.arch for device in devices], [ocloc, *loaded, *watched]

    return tuple(DeviceTarget(INTEL_GPU, a) for a in probe.remember(["GPUs", ocloc, text], find))
