"""The one interface to an installed SYCL compiler."""

from collections.abc import Sequence

from syclink.cache.store import Cache
from syclink.targets.target import DeviceTarget
from syclink.toolchain import commands, health, intel_gpus, releases, runtime, spelling
from syclink.toolchain.bitcode_tools import BitcodeTools
from syclink.toolchain.capabilities import Capabilities
from syclink.toolchain.device_flags import DeviceFlags
from syclink.toolchain.device_linker import DeviceLinker
from syclink.toolchain.discovery import find_compiler
from syclink.toolchain.driver_line import Argument, DriverLine
from syclink.toolchain.probe import Probe

__all__ = ["Capabilities", "Compiler", "DeviceLinker"]


class Compiler:
    """A SYCL compiler. Making one runs nothing: answers are found, and cached, on demand."""

    def __init__(self, path: str, cache: Cache) -> None:
        self.path = path
        self._probe = Probe(path, cache)

    @classmethod
    def find(cls, cache: Cache, named: str = "", driver: str = "") -> "Compiler":
        """Choose the compiler for a command, by `--compiler` and the command's driver."""
        return cls(find_compiler(named, driver), cache)

    # What it is

    @property
    def producer(self) -> str:
        """Its name and version, as it records them in bitcode."""
        return self._probe.producer

    @property
    def is_tested(self) -> bool:
        return releases.is_tested(self.producer)

    def is_older_than(self, producer: str) -> bool:
        """Say whether another compiler is a later release, whose bitcode this one may not read."""
        return releases.is_newer(producer, than=self.producer)

    def backends(self) -> list[health.Backend]:
        return health.backends(self._probe)

    def devices(self) -> list[health.Device]:
        return health.devices(self._probe)

    # Its runtime

    @property
    def library_folder(self) -> str:
        return self._probe.library_folder

    @property
    def runtime_abi(self) -> str:
        """The soname of its SYCL runtime."""
        return self._probe.runtime_abi

    def runtime_libraries(self, shared: bool, flags: Sequence[Argument]) -> list[str]:
        """Return the linker arguments that add the SYCL runtime to a link with these flags."""
        return runtime.host_libraries(self._probe, shared, flags)

    def runtime_library_names(self) -> list[str]:
        """List the `-l` names that a link by another compiler needs."""
        return runtime.library_names(self._probe)

    def dynamic_link_obstacle(self) -> str:
        """Say why its runtime cannot link native code on any device. Empty if it can."""
        return (
            "" if runtime.has_dynamic_link(self._probe) else f"no {runtime.DYNAMIC_LINK_FUNCTION}"
        )

    # Its flags and commands

    def with_default_architecture(self, target: DeviceTarget) -> DeviceTarget:
        """Complete a bare NVIDIA triple. Any other target is returned as it is."""
        return spelling.with_default_architecture(self._probe, target)

    def gen_devices(self, device: DeviceFlags) -> tuple[DeviceTarget, ...]:
        """Return the GPUs that spir64_gen is built for, as the installed ocloc reads `-device`."""
        return intel_gpus.gen_devices(self._probe, device)

    def require_backends(self, device: DeviceFlags) -> None:
        """Raise if the named targets need a missing tool, which no compile would show."""
        intel_gpus.require_ocloc(self._probe, device)

    def compile_flags(self, device: DeviceFlags) -> list[Argument]:
        """Return the flags that compile for the named targets."""
        return commands.compile_flags(self._probe, device)

    def sdk_flags(self, device: DeviceFlags) -> list[Argument]:
        """Return the flags that locate CUDA and ROCm, where only the environment does so far."""
        return spelling.sdk_flags(device.targets, device.common)

    def command_in_place_of(self, line: DriverLine) -> list[str]:
        """Return its command for a compile that was written for another driver, such as g++."""
        return commands.in_place_of(self._probe, line.program[-1], line.arguments)

    def compile_command(
        self, line: DriverLine, device: DeviceFlags, source: str, language: str, output: str
    ) -> list[str]:
        """Return the command that compiles one of the sources on a link line."""
        return commands.compile_source(self._probe, line, device, source, language, output)

    def own_link_command(
        self, line: DriverLine, flags: Sequence[Argument], device: DeviceFlags, rpath: bool
    ) -> list[str]:
        """Return the command that leaves a link's device code to the compiler."""
        return commands.own_link(self._probe, line, flags, device, rpath)

    # Its tools

    def device_linker(self, flags: DeviceFlags, foreign_driver: bool) -> DeviceLinker:
        """Set up device links. `foreign_driver` says that the flags were for another compiler."""
        return DeviceLinker(self._probe, flags, foreign_driver)

    def capabilities(self, linker: DeviceLinker) -> Capabilities:
        return Capabilities(self._probe, linker)

    def bitcode_tools(self, folder: str, failure: str) -> BitcodeTools:
        return BitcodeTools(self._probe, folder, failure)

    def write_archive(self, path: str, members: Sequence[str], failure: str) -> None:
        """Write a static library whose bytes depend only on its members."""
        self._probe.run_tool("llvm-ar", ["qcsD", path, *members], failure)
