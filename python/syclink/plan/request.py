"""Defines the planner's inputs."""

import enum
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from syclink.driver.backend_options import BackendOptions
from syclink.formats.images.coverage import MadeFor
from syclink.formats.images.table import Image
from syclink.formats.stored.interface import Interface, Users
from syclink.formats.stored.prelinked import Member, Record
from syclink.linkline import ld
from syclink.linkline.options import COPY
from syclink.summary import DeviceSymbol, Summary
from syclink.targets.target import DeviceTarget
from syclink.toolchain.libraries.device_libraries import DeviceLibraries
from syclink.toolchain.libraries.runtime import Runtime


class OutputKind(enum.Enum):
    """What a device link is for."""

    PROGRAM = enum.auto()
    SHARED_LIBRARY = enum.auto()
    PRELINKED_ARCHIVE = enum.auto()
    SEPARATE_LINK = enum.auto()
    """The object of an `-fsycl-link` step: the images of other objects' kernels."""
    FINISHED_OBJECT = enum.auto()
    """The images of one source, linked during its compile with -fno-sycl-rdc."""

    @property
    def records_bindings(self) -> bool:
        """Whether a later link takes this output, and checks that it would bind the same."""
        return self in (OutputKind.PRELINKED_ARCHIVE, OutputKind.SEPARATE_LINK)


class Output(NamedTuple):
    """The file that a link writes."""

    kind: OutputKind = OutputKind.PROGRAM
    label: str = ""
    soname: str = ""


class Module(NamedTuple):
    """A device module: one input's bitcode for one target. Modules sort in link order."""

    position: int
    """Where the link line first names the module's file."""
    serial: int
    label: str
    target: DeviceTarget
    options: str = ""
    """The backend options that the new offload driver stored with the module."""


class Turn(NamedTuple):
    """The point in the host link at which an object is loaded. Turns sort in load order."""

    furthest: int
    """The furthest position on the link line that the linker has reached by then."""
    number: int
    position: int
    """Where the linker finds the object. It is before `furthest` if the linker went back."""


class Source(NamedTuple):
    """An object or archive member with device code."""

    label: str
    modules: tuple[Module, ...]
    taken: bool = True
    """Whether the host link includes the object."""
    archive: str = ""
    positions: tuple[int, ...] = (0,)
    prelinked: Member | None = None
    """Set if it is from `syclink prelink`, or from a separate device link through Syclink."""
    launches: frozenset[str] = frozenset()
    """The kernels that a prelinked member's host code launches."""
    lazy: bool = False
    """Whether the linker takes the object only to resolve a reference."""
    turn: Turn = Turn(0, 0, 0)


class Library(NamedTuple):
    """A shared library on the link line."""

    label: str
    position: int
    interface: Interface | None = None
    modules: tuple[Module, ...] = ()
    runtime_abi: str = ""
    """The soname of the SYCL runtime that the library needs, such as `libsycl.so.8`."""
    as_needed: bool = False


class LinkedCode(NamedTuple):
    """An input's kernels whose device link is done, so that the plan can check but not change them.

    They are finished images, a prelinked member's, a separate link's or a shared library's.
    """

    label: str
    records: Mapping[DeviceTarget, Record]
    """Its kernels, bindings and image-scope variables, as far as it records them."""
    may_define: Callable[[DeviceTarget, str], bool] = lambda _target, _name: True
    """Says whether it may have its own definition of a function."""
    unrecorded_kernels: frozenset[str] = frozenset()
    """The kernels that it is known to have, but that have no fingerprint."""
    read_image_scope: Callable[[Collection[str]], Mapping[DeviceTarget, Users]] = lambda _: {}
    """Searches its images for the image-scope variables with these IDs, if it records none."""
    prefixes: Mapping[str, str] = {}
    """Maps the unique prefix of each object that went into it to that object's digest."""
    read_private_ids: Callable[[Iterable[str]], Iterable[str]] = lambda _: ()
    """Searches it for the IDs of the private variables with these prefixes."""
    read_launched_types: Callable[[], frozenset[str]] = frozenset
    """Names the types of the function objects that its host code launches."""
    made_for: Mapping[DeviceTarget, MadeFor] = {}
    """The devices and backend options that its images show."""
    images: Sequence[Image] = ()
    """The images that the output gets as they are, without a unit that would check them."""
    replaces: frozenset[str] = frozenset()
    """The kernels that it stands in for, though other inputs still have their bitcode."""
    module: Module | None = None
    """Set for finished images, which the output gets only if their target is chosen."""
    source: Source | None = None
    """Set if Syclink prelinked it, and so recorded its bindings."""
    is_shared: bool = False


class Definition(NamedTuple):
    """A symbol, together with the module that it is in."""

    module: Module
    symbol: DeviceSymbol


class ImageOptions(NamedTuple):
    """What the user asked of the images."""

    split: str = "auto"
    keeps_functions: bool = False
    """Whether the images must have the SYCL_EXTERNAL functions that no kernel calls."""
    compresses: bool = False


class SharingOptions(NamedTuple):
    """How device functions pass from shared libraries to their consumers."""

    linking: str = COPY
    guards: bool = True
    device_interface: bool = True
    hidden_exports: bool = True
    """Whether the device interface includes symbols that are hidden from host code."""
    image_dependencies: bool = False
    """Whether the runtime may bind a kernel's call to a function that no input defines."""


class Request(NamedTuple):
    """The inputs and options of one link."""

    sources: Sequence[Source]
    libraries: Sequence[Library] = ()
    linked: Sequence[LinkedCode] = ()
    output: Output = Output()
    targets: tuple[DeviceTarget, ...] = ()
    """The targets that the user named. With none, each input is linked for all of its own."""
    images: ImageOptions = ImageOptions()
    sharing: SharingOptions = SharingOptions()
    backend: BackendOptions = BackendOptions()

    @property
    def exports(self) -> bool:
        """Whether the output gets a device interface."""
        return self.output.kind is OutputKind.SHARED_LIBRARY and self.sharing.device_interface

    def replaced_kernels(self) -> frozenset[str]:
        """Return the kernels that need no unit, since a separate device link has built them."""
        return frozenset[str]().union(*(code.replaces for code in self.linked))

    def linked_variables(self) -> set[str]:
        """Return the unique IDs of the device globals in separate device links' images."""
        return {name for code in self.linked for image in code.images for name in image.variables}


class HostLink:
    """Answers questions about a link of the host code alone. This class has no linker to ask."""

    def __init__(self, flavour: str = ld.BFD, archive_groups: Sequence[range] = ()) -> None:
        self.flavour = flavour
        self.archive_groups = archive_groups
        """Each range covers the positions between a --start-group and its --end-group."""

    def defines(self, symbol: str) -> bool:
        """Say whether the output itself would define a symbol."""
        return False

    def mentions(self, symbol: str) -> bool:
        """Say whether any host code in the output defines a symbol or refers to it."""
        return False

    def imports(self, symbol: str) -> bool:
        """Say whether the output would leave a symbol for the dynamic loader to resolve."""
        return False

    def exports(self, symbol: str) -> bool:
        """Say whether the output's definition of a symbol would be visible to the loader."""
        return True

    def keeps(self, library: Library) -> bool:
        """Say whether the output would list a library in DT_NEEDED."""
        return True

    def hides(self, exports: Sequence[Definition]) -> Collection[str]:
        """Return those of these symbols that a shared library would not export."""
        return ()


class Facts(Protocol):
    """Answers questions about a link's files on demand, as reading all of them would be slow."""

    producer: str
    """The name and version of the compiler that performs the link."""
    runtime_abi: str
    """The soname of that compiler's SYCL runtime."""
    runtime: Runtime
    device_libraries: DeviceLibraries

    def summary(self, module: Module) -> Summary: ...

    def may_define(self, module: Module) -> Collection[str]:
        """List a superset of a module's definitions, if possible without reading its bitcode."""

    def object_digest(self, module: Module) -> str:
        """Return a hash of the whole object that holds a module."""

    def launched_types(self, module: Module) -> frozenset[str]:
        """Name the types of the function objects that the host code beside a module launches."""

    def image_exports(self, library: Library) -> Mapping[DeviceTarget, Container[str]]:
        """Return what a library's images export to the SYCL runtime."""

    def image_state(self, library: Library, target: DeviceTarget, symbol: str) -> str:
        """Name a variable that a function reaches in the image that exports it, or return ""."""

    def name_of(self, library: Library) -> str:
        """Return the name that identifies a library in all its builds."""

    def defines_on_host(self, library: Library, symbol: str) -> bool:
        """Say whether a library exports a symbol to host code."""

    def is_weak_on_host(self, library: Library, symbol: str) -> bool:
        """Say whether a library's dynamic symbol is weak, as that of an inline function is."""

    def bound_by_loader(self, library: Library) -> Container[str]:
        """Return the symbols that a library's host code leaves for the loader to bind."""

    def has_host_code(self, library: Library, symbol: str) -> bool | None:
        """Say whether a library has host code for a symbol, exported or not. None if stripped."""
