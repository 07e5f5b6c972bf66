"""Defines the planner's output."""

from collections.abc import Mapping
from typing import NamedTuple

from syclink.formats.stored.interface import Offer
from syclink.formats.stored.prelinked import Record
from syclink.plan.findings import Finding
from syclink.plan.request import Library, Module, Source
from syclink.summary import DeviceGlobal
from syclink.targets.target import DeviceTarget
from syclink.toolchain.link.pipeline import UnitKind


class Slice(NamedTuple):
    """A subset of a module's definitions, with the local symbols that they reach."""

    module: Module
    keep: Mapping[str, str]
    """Maps each definition that is linked to its new linkage, or to "" for no change."""
    renamed: Mapping[str, str] = {}
    dropped: tuple[str, ...] = ()
    """The local symbols and appending variables, such as `llvm.compiler.used`, to leave out."""


class Code(NamedTuple):
    """Describes how to assemble one self-contained bitcode module from slices."""

    target: DeviceTarget
    slices: tuple[Slice, ...]
    copied: tuple[Slice, ...] = ()
    """The slices from shared libraries' device interfaces. They become internal in the result."""
    fallbacks: tuple[str, ...] = ()
    digest: str = ""
    shared: frozenset[str] = frozenset()
    """The copied variables that stay public in an image, because they are not constant."""
    constants: frozenset[str] = frozenset()
    """The copied constants that keep their names until all the slices are linked."""
    suffix: str = ""
    """Added to the names of virtual functions that another file's image may define too."""
    prelinked_virtuals: frozenset[str] = frozenset()
    """The strong virtual functions that get the suffix, since a prelinked image may have them."""
    private: frozenset[str] = frozenset()
    """The constants, such as virtual tables, that become internal."""


class Unit(NamedTuple):
    """Kernels that are built, and cached, together for one target."""

    name: str
    code: Code
    kernels: tuple[tuple[str, Module], ...]
    split: str
    seconds: float
    """An estimate of the build time, by which units are ordered and grouped."""
    weight: int
    """The number of instructions."""
    imports: tuple[str, ...] = ()
    exports: tuple[str, ...] = ()
    guards: tuple[str, ...] = ()
    state_owners: tuple[Module, ...] = ()
    """The modules whose host code registers the device globals that the unit uses."""
    may_lack: tuple[str, ...] = ()
    """The symbols that may stay undefined: they are weak, or the plan already reports them."""
    unknown_builtins: tuple[str, ...] = ()
    """The undefined functions that its backend may have as builtins."""
    record: Record | None = None
    """Its kernels and bindings, if the output records those."""
    finished: bool = False
    """Whether the unit's only module is an object whose images are already linked."""
    backend_options: tuple[str, ...] = ()
    """The options that it gets besides the link's own."""
    is_piece: bool = False
    is_cpu_only: bool = False

    @property
    def kind(self) -> UnitKind:
        has_links = bool(self.imports), bool(self.exports)
        target, options = self.code.target, self.backend_options
        return UnitKind(target, self.split, *has_links, options, self.is_piece, self.is_cpu_only)


Batch = tuple[Unit, ...]
"""Units built into one object: one unit, or the same kernels for one vendor's GPUs."""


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

    targets: tuple[DeviceTarget, ...] = ()
    sources: tuple[Source, ...] = ()
    """The sources whose device code is used or whose host code is linked."""
    batches: tuple[Batch, ...] = ()
    calls: tuple[Call, ...] = ()
    exports: Mapping[DeviceTarget, Export] = {}
    record: Mapping[DeviceTarget, Offer] = {}
    """The kernel record, for an output that has no device interface."""
    device_globals: frozenset[DeviceGlobal] = frozenset()
    """All that the output defines or copies."""
    state_libraries: tuple[Library, ...] = ()
    """The libraries that register device globals which the output uses."""
    shares_state: bool = False
    """Whether the output's images have a device global that other files may have too."""
    interposable: Mapping[str, str] = {}
    """Maps each copied function that the output's host code must not override to its library."""
    host_needs: tuple[Source, ...] = ()
    """The archive members that the host link must also take before the plan is final."""
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    named_targets: tuple[DeviceTarget, ...] = ()
    already_linked: frozenset[str] = frozenset()
    """The kernels that get no unit, since a separate device link has built them."""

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
