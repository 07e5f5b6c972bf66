"""What the planner is given, and what it gives back."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple, Protocol

from syclink.formats.interface import Interface, Offer
from syclink.formats.summary import Summary
from syclink.plan.findings import Finding
from syclink.targets.target import DeviceTarget

COPY, RUNTIME = "copy", "runtime"


class Module(NamedTuple):
    """One piece of bitcode. Modules sort in link order."""

    position: int
    """Of its file on the link line; the first, if the file is named twice."""
    serial: int
    label: str
    target: DeviceTarget


class Source(NamedTuple):
    """An object or archive member with device code."""

    label: str
    modules: tuple[Module, ...]
    taken: bool = True
    """Whether the host link holds it."""
    archive: str = ""
    positions: tuple[int, ...] = (0,)
    prelinked: bool = False


class Library(NamedTuple):
    """A shared library on the link line."""

    label: str
    position: int
    interface: Interface | None = None
    modules: tuple[Module, ...] = ()
    runtime_abi: str = ""
    """The SYCL runtime that it needs, as in `libsycl.so.8`."""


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


class Toolchain(Protocol):
    """What the planner asks about the compiler that links."""

    @property
    def producer(self) -> str:
        """The compiler's name and version."""

    @property
    def runtime_abi(self) -> str:
        """The soname of its SYCL runtime."""

    def is_older_than(self, producer: str) -> bool:
        """Say whether another compiler is a later release, whose bitcode this one may not read."""

    def has_newer_runtime_than(self, producer: str) -> bool:
        """Say whether another compiler's host code needs an earlier SYCL runtime."""

    def runtime_linking_obstacle(self, target: DeviceTarget) -> str:
        """Say why the SYCL runtime cannot link this target's images. Empty if it can."""

    def supplies(self, symbol: str, target: DeviceTarget) -> bool:
        """Say whether the device libraries define a symbol, or the backend may."""

    def is_builtin(self, symbol: str, target: DeviceTarget) -> bool:
        """Say whether a symbol is one that the device libraries ought to define."""

    def has_fallback(self, symbol: str, target: DeviceTarget) -> bool:
        """Say whether Syclink has a definition of its own for a builtin."""

    def describe_builtin(self, symbol: str) -> tuple[str, list[str]]:
        """Name the SYCL feature that uses a builtin, and the devices that have it."""


class Facts(Protocol):
    """What the planner asks about a link's files. These are too dear to gather beforehand."""

    @property
    def toolchain(self) -> Toolchain: ...

    def summary(self, module: Module) -> Summary: ...

    def may_define(self, module: Module, symbol: str) -> bool:
        """Say, without reading the module, whether it may define a symbol. False is certain."""

    def image_exports(self, library: Library) -> Mapping[DeviceTarget, Container[str]]:
        """Return what a library's images export to the SYCL runtime."""

    def defines_on_host(self, library: Library, symbol: str) -> bool:
        """Say whether a library exports a symbol to host code."""

    def exports_guard(self, library: Library, guard: str) -> bool:
        """Say whether a guard symbol is among a library's dynamic symbols."""


class Slice(NamedTuple):
    """These symbols of a module, and all that they reach in it."""

    module: Module
    roots: tuple[str, ...]


class Code(NamedTuple):
    """A recipe for one closed piece of bitcode."""

    target: DeviceTarget
    slices: tuple[Slice, ...]
    copied: tuple[Module, ...]
    """Device interfaces to draw from, privately and only as needed."""
    fallbacks: tuple[str, ...]
    digest: str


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
    units: tuple[Unit, ...]
    calls: tuple[Call, ...]
    exports: Mapping[DeviceTarget, Export]
    host_needs: tuple[Source, ...]
    """Members that the host link must take too, before this plan is final."""
    notes: tuple[str, ...]
    findings: tuple[Finding, ...]

    @property
    def guards_used(self) -> list[str]:
        return sorted({call.guard for call in self.calls if call.guard})

    @property
    def guards_exported(self) -> list[str]:
        offers = (export.offer for export in self.exports.values())
        return sorted({guard for offer in offers for guard in offer.exports.values() if guard})
