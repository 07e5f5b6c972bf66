"""Defines the planner's inputs and outputs."""

from collections.abc import Collection, Container, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from syclink.driver.device_flags import UnitKind
from syclink.formats.stored.interface import Interface, Offer, Users
from syclink.formats.stored.prelinked import Member, Record
from syclink.linkline import ld
from syclink.linkline.options import COPY
from syclink.plan.findings import Finding
from syclink.summary import DeviceGlobal, DeviceSymbol, Summary
from syclink.targets.target import DeviceTarget

if TYPE_CHECKING:
    from syclink.formats.images.table import Image
    from syclink.toolchain.libraries.device_libraries import DeviceLibraries
    from syclink.toolchain.libraries.runtime import Runtime


class Module(NamedTuple):
    """A device module: one input's bitcode for one target. Modules sort in link order."""

    position: int
    """This is the position on the link line where the module's file is first named."""
    serial: int
    label: str
    target: DeviceTarget
    options: str = ""
    """These are the backend options that the new offload driver stored with it."""


class Turn(NamedTuple):
    """The point in the host link at which an object is loaded. Turns sort in load order."""

    furthest: int
    """This is the furthest position on the link line that the linker has reached by then."""
    number: int
    position: int
    """The object is found at this position. It is before `furthest` if the linker went back."""


class Source(NamedTuple):
    """An object or archive member with device code."""

    label: str
    modules: tuple[Module, ...]
    taken: bool = True
    """This is true if the host link includes the object."""
    archive: str = ""
    positions: tuple[int, ...] = (0,)
    prelinked: Member | None = None
    """Set if it is from `syclink prelink`, or from a separate device link through Syclink."""
    launches: frozenset[str] = frozenset()
    """The kernels that a prelinked member's host code launches."""
    lazy: bool = False
    """This is true if the linker takes the object only to resolve a reference."""
    turn: Turn = Turn(0, 0, 0)


class Library(NamedTuple):
    """A shared library on the link line."""

    label: str
    position: int
    interface: Interface | None = None
    modules: tuple[Module, ...] = ()
    runtime_abi: str = ""
    """This is the soname of the SYCL runtime that the library needs, such as `libsycl.so.8`."""
    as_needed: bool = False
    record: Interface | None = None
    """This lists its kernels. It is its interface or, if it has none, its kernel record."""


class SeparateLink(NamedTuple):
    """An object from `-fsycl-link`, which has the images of other objects' kernels."""

    label: str
    images: Sequence["Image"]
    kernels: frozenset[str]
    """These include the kernels that its link reported as dropped."""
    is_ours: bool


class Definition(NamedTuple):
    """A symbol, together with the module that it is in."""

    module: Module
    symbol: DeviceSymbol


class Request(NamedTuple):
    """The inputs and options of one link."""

    sources: Sequence[Source]
    libraries: Sequence[Library] = ()
    targets: tuple[DeviceTarget, ...] = ()
    """The user named these targets. If there are none, each input is linked for all of its own."""
    gen_devices: tuple[DeviceTarget, ...] = ()
    split: str = "auto"
    keeps_functions: bool = False
    """This is true if the images must have the SYCL_EXTERNAL functions that no kernel calls."""
    shared_linking: str = COPY
    exports: bool = False
    """This is true if the output is a shared library that carries a device interface."""
    name: str = ""
    """This identifies the output among libraries."""
    guard: bool = True
    prelinking: bool = False
    """Whether the output has images for a later link: it is a prelinked archive, or an object."""
    hidden_exports: bool = True
    """This is true if the device interface includes symbols that are hidden from host code."""
    linker: str = ld.BFD
    archive_groups: tuple[range, ...] = ()
    """Each range covers the positions between a --start-group and its --end-group."""
    separate_links: Sequence[SeparateLink] = ()
    already_linked: frozenset[str] = frozenset()
    """These kernels are in the `separate_links`."""
    backend_options: tuple[str, ...] = ()
    """These are the link's own, which apply to every unit."""
    profile_options: tuple[str, ...] = ()
    """These come with Meson's dependencies, and may be the link's own or a static library's."""
    compresses: bool = False


class HostLink:
    """Answers questions about a link of the host code alone. This class has no linker to ask."""

    def defines(self, symbol: str) -> bool:
        """Say whether the output itself would define a symbol."""
        return False

    def mentions(self, symbol: str) -> bool:
        """Say whether any host code in the output defines a symbol or refers to it."""
        return False

    def imports(self, symbol: str) -> bool:
        """Say whether the output would leave a symbol for the dynamic loader to resolve."""
        return False

    def keeps(self, library: Library) -> bool:
        """Say whether the output would list a library in DT_NEEDED."""
        return True

    def hides(self, exports: Sequence[Definition]) -> Collection[str]:
        """Return those of these symbols that a shared library would not export."""
        return ()


class Facts(Protocol):
    """Answers questions about a link's files on demand, as reading all of them would be slow."""

    producer: str
    """This is the name and version of the compiler that performs the link."""
    runtime_abi: str
    """This is the soname of that compiler's SYCL runtime."""
    runtime: "Runtime"
    device_libraries: "DeviceLibraries"

    def summary(self, module: Module) -> Summary: ...

    def may_define(self, module: Module) -> Collection[str]:
        """List a superset of a module's definitions, if possible without reading its bitcode."""

    def object_digest(self, module: Module) -> str:
        """Return a hash of the whole object that holds a module."""

    def image_exports(self, library: Library) -> Mapping[DeviceTarget, Container[str]]:
        """Return what a library's images export to the SYCL runtime."""

    def image_state(self, library: Library, target: DeviceTarget, symbol: str) -> str:
        """Name a variable that a function reaches in the image that exports it, or return ""."""

    def image_scope(self, library: Library, ids: Collection[str]) -> Mapping[DeviceTarget, Users]:
        """Read a library's image-scope variables from its images, if it has any of these."""

    def listed_kernels(self, library: Library) -> frozenset[str]:
        """Return the kernels that the compiler listed in a library."""

    def name_of(self, library: Library) -> str:
        """Return what `Request.name` was in a library's own link."""

    def defines_on_host(self, library: Library, symbol: str) -> bool:
        """Say whether a library exports a symbol to host code."""

    def has_host_code(self, library: Library, symbol: str) -> bool | None:
        """Say whether a library has host code for a symbol, exported or not. None if stripped."""


class Slice(NamedTuple):
    """A subset of a module's definitions, with the local symbols that they reach."""

    module: Module
    keep: Mapping[str, str]
    """This maps each definition that is linked to its new linkage, or to "" for no change."""
    renamed: Mapping[str, str] = {}
    dropped: tuple[str, ...] = ()
    """These appending variables are left out."""


class Code(NamedTuple):
    """Describes how to assemble one self-contained bitcode module from slices."""

    target: DeviceTarget
    slices: tuple[Slice, ...]
    copied: tuple[Slice, ...] = ()
    """These slices are copied from device interfaces, and become internal in the result."""
    fallbacks: tuple[str, ...] = ()
    digest: str = ""
    shared: frozenset[str] = frozenset()
    """The copied variables that stay public in an image, because they are not constant."""
    constants: frozenset[str] = frozenset()
    """The copied constants that keep their names until all the slices are linked."""
    suffix: str = ""
    """If it is not "", it is added to the names of the copied and inline indirect functions."""
    prelinked_virtuals: frozenset[str] = frozenset()
    """These indirect functions get the suffix too, since a prelinked image may have them."""
    private: frozenset[str] = frozenset()
    """These constants, such as virtual tables, become internal."""


class Unit(NamedTuple):
    """Kernels that are built, and cached, together for one target."""

    name: str
    code: Code
    kernels: tuple[tuple[str, Module], ...]
    split: str
    seconds: float
    """This estimate of the build time is used to order and group units."""
    weight: int
    imports: tuple[str, ...] = ()
    exports: tuple[str, ...] = ()
    guards: tuple[str, ...] = ()
    state_owners: tuple[Module, ...] = ()
    """The host code of these modules registers the device globals that the unit uses."""
    may_lack: tuple[str, ...] = ()
    """These symbols may stay undefined: they are weak, or the plan already reports them."""
    unknown_builtins: tuple[str, ...] = ()
    """The undefined functions that its backend may have as builtins."""
    record: Record | None = None
    """Its kernels and bindings, if it is for a prelinked archive."""
    finished: bool = False
    """This is true if the unit's only module is an object whose images are already linked."""
    backend_options: tuple[str, ...] = ()
    """It gets these as well as the link's own."""
    is_piece: bool = False

    @property
    def kind(self) -> UnitKind:
        has_links = bool(self.imports), bool(self.exports)
        return UnitKind(
            self.code.target, self.split, *has_links, self.backend_options, self.is_piece
        )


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
    """These are the sources whose device code is used or whose host code is linked."""
    batches: tuple[Batch, ...] = ()
    calls: tuple[Call, ...] = ()
    exports: Mapping[DeviceTarget, Export] = {}
    record: Mapping[DeviceTarget, Offer] = {}
    """This is the kernel record, for an output that has no device interface."""
    device_globals: frozenset[DeviceGlobal] = frozenset()
    """These are all that the output defines or copies."""
    state_libraries: tuple[Library, ...] = ()
    """The output uses device globals that these libraries register."""
    shares_state: bool = False
    """This is true if the output's images have a device global that other files may have too."""
    host_needs: tuple[Source, ...] = ()
    """The host link must also take these archive members before the plan is final."""
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    named_targets: tuple[DeviceTarget, ...] = ()
    already_linked: frozenset[str] = frozenset()
    """These kernels get no unit, since a separate device link has dealt with them."""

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
