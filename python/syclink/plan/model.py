"""What the planner is given, and what it gives back."""

from collections.abc import Collection, Container, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from syclink.driver.device_flags import UnitKind
from syclink.formats.stored.interface import Interface, Offer
from syclink.linkline import ld
from syclink.plan.findings import Finding
from syclink.summary import DeviceSymbol, Summary
from syclink.targets.target import DeviceTarget

if TYPE_CHECKING:
    from syclink.toolchain.libraries.device_libraries import DeviceLibraries
    from syclink.toolchain.libraries.runtime import Runtime

COPY, RUNTIME = "copy", "runtime"


class Module(NamedTuple):
    """One piece of bitcode. Modules sort in link order."""

    position: int
    """Of its file on the link line; the first, if the file is named twice."""
    serial: int
    label: str
    target: DeviceTarget


class Turn(NamedTuple):
    """When the host link takes an object. Turns sort in that order."""

    furthest: int
    """The furthest position that the linker has reached by then."""
    number: int
    position: int
    """Where it finds the object. That is an earlier one if it goes back, as in a group."""


class Source(NamedTuple):
    """An object or archive member with device code."""

    label: str
    modules: tuple[Module, ...]
    taken: bool = True
    """Whether the host link holds it."""
    archive: str = ""
    positions: tuple[int, ...] = (0,)
    prelinked: bool = False
    lazy: bool = False
    """Whether the linker takes it only if it is needed."""
    turn: Turn = Turn(0, 0, 0)


class Library(NamedTuple):
    """A shared library on the link line."""

    label: str
    position: int
    interface: Interface | None = None
    modules: tuple[Module, ...] = ()
    runtime_abi: str = ""
    """The SYCL runtime that it needs, as in `libsycl.so.8`."""
    as_needed: bool = False


class Definition(NamedTuple):
    """A symbol as one module has it."""

    module: Module
    symbol: DeviceSymbol


class Request(NamedTuple):
    """The inputs and choices of one link."""

    sources: Sequence[Source]
    libraries: Sequence[Library] = ()
    targets: tuple[DeviceTarget, ...] = ()
    """Those named. With none, each input is linked for all that it has."""
    gen_devices: tuple[DeviceTarget, ...] = ()
    split: str = "auto"
    shared_linking: str = COPY
    exports: bool = False
    """Whether the output is a shared library that carries a device interface."""
    guard: bool = True
    group: bool = True
    hidden_exports: bool = True
    """Whether the interface offers what the library hides from host code."""
    linker: str = ld.BFD
    archive_groups: tuple[range, ...] = ()
    """The positions within each --start-group."""


class HostLink(Protocol):
    """What the host linker makes of the host code alone. A question may cost a trial link."""

    def defines(self, symbol: str) -> bool:
        """Say whether the output itself would define a symbol."""

    def imports(self, symbol: str) -> bool:
        """Say whether the output would leave a symbol to the loader."""

    def keeps(self, library: Library) -> bool:
        """Say whether the output would load a library."""

    def hides(self, exports: Sequence[Definition]) -> Collection[str]:
        """Return those of these symbols that a shared library would not export."""


class Facts(Protocol):
    """What the planner asks about a link's files. These are too dear to gather beforehand."""

    producer: str
    """The name and version of the compiler that links."""
    runtime_abi: str
    """The soname of its SYCL runtime."""
    runtime: "Runtime"
    device_libraries: "DeviceLibraries"

    def summary(self, module: Module) -> Summary: ...

    def may_define(self, module: Module) -> Collection[str]:
        """List a module's definitions, and perhaps more, without reading it if that can be."""

    def image_exports(self, library: Library) -> Mapping[DeviceTarget, Container[str]]:
        """Return what a library's images export to the SYCL runtime."""

    def defines_on_host(self, library: Library, symbol: str) -> bool:
        """Say whether a library exports a symbol to host code."""

    def holds_on_host(self, library: Library, symbol: str) -> bool | None:
        """Say whether a library has host code for a symbol, exported or not. None if stripped."""


class Slice(NamedTuple):
    """Some definitions of a module, with the local symbols that they reach."""

    module: Module
    keep: Mapping[str, str]
    """Each one's new linkage, or "" for its own. The module's other definitions are not linked."""


class Code(NamedTuple):
    """A recipe for one closed piece of bitcode."""

    target: DeviceTarget
    slices: tuple[Slice, ...]
    copied: tuple[Slice, ...] = ()
    """From device interfaces. Nothing of these is visible in the result."""
    fallbacks: tuple[str, ...] = ()
    digest: str = ""


class Unit(NamedTuple):
    """Kernels that are built, and cached, together for one target."""

    name: str
    code: Code
    kernels: tuple[tuple[str, Module], ...]
    split: str
    seconds: float
    """An estimate, to order and group by."""
    weight: int
    imports: tuple[str, ...] = ()
    exports: tuple[str, ...] = ()
    guards: tuple[str, ...] = ()
    state_owners: tuple[Module, ...] = ()
    """The modules whose host code registers the device globals in it."""
    may_lack: tuple[str, ...] = ()
    """Weak references, and those that the plan has a finding for."""
    finished: bool = False
    """Whether its one module is an object with linked images already."""

    @property
    def kind(self) -> UnitKind:
        return UnitKind(self.code.target, self.split, bool(self.imports), bool(self.exports))


Batch = tuple[Unit, ...]
"""Units that are built into one object: one alone, or the same kernels for NVIDIA architectures."""


class Call(NamedTuple):
    """A device call into a shared library."""

    symbol: str
    target: DeviceTarget
    library: Library
    linking: str
    guard: str = ""


class Export(NamedTuple):
    """A shared library's device interface for one target."""

    offer: Offer
    code: Code | None


class Plan(NamedTuple):
    """What a link does with its device code."""

    targets: tuple[DeviceTarget, ...]
    sources: tuple[Source, ...]
    """Those whose device code is used, or whose host code is linked."""
    batches: tuple[Batch, ...]
    calls: tuple[Call, ...]
    exports: Mapping[DeviceTarget, Export]
    host_needs: tuple[Source, ...]
    """Members that the host link must take too, before this plan is final."""
    notes: tuple[str, ...]
    findings: tuple[Finding, ...]

    @property
    def units(self) -> list[Unit]:
        return [unit for batch in self.batches for unit in batch]

    @property
    def guards_used(self) -> list[str]:
        return sorted({call.guard for call in self.calls if call.guard})

    @property
    def guards_exported(self) -> list[str]:
        offers = (export.offer for export in self.exports.values())
        return sorted({guard for offer in offers for guard in offer.exports.values() if guard})
