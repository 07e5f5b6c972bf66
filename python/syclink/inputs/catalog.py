"""Lists the device code in a link's files: where it is stored, and which object it belongs to."""

import operator
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from syclink.driver import runtime_names
from syclink.errors import CHANGED, InputError
from syclink.formats import compression, elf
from syclink.formats.files import View
from syclink.formats.objects import archive, bundles, compiled_symbols, markers
from syclink.formats.stored import interface, prelinked
from syclink.linkline import ld
from syclink.plan.request import Library, Module, Source, Turn
from syclink.targets.target import DeviceTarget

_version = operator.attrgetter("st_ino", "st_size", "st_mtime_ns")


class Blob(NamedTuple):
    """A byte range of a file. The file is not kept open, since a link may have thousands."""

    label: str
    path: str
    offset: int
    size: int
    in_memory: bytes | None = None
    deflated: bool = False

    @classmethod
    def of(cls, view: View, deflated: bool = False) -> "Blob":
        in_memory = None if view.path else view.read()
        return cls(view.label, view.path, view.start, view.size, in_memory, deflated)

    def stored(self) -> bytes:
        if self.in_memory is not None:
            return self.in_memory
        with open(self.path, "rb") as file:
            file.seek(self.offset)
            return file.read(self.size)

    def view(self) -> View:
        return View.of_bytes(self.stored(), self.label)

    def read(self) -> bytes:
        """Return the bytes, decompressed."""
        return compression.inflate(self.view()) if self.deflated else self.stored()


class HostObject(NamedTuple):
    """An object or archive member that was compiled with device code."""

    source: Source
    origin: ld.Input
    name: str
    """The member's name within its archive, or "" for a plain object."""
    content: Blob
    compiled_symbols: Blob | None
    lto_host: Blob | None
    is_separate_link: bool

    @property
    def label(self) -> str:
        return self.source.label

    def compiled_kernels(self) -> frozenset[str]:
        """Return the kernels that the host code can launch, if the object lists them."""
        listing = self.compiled_symbols
        return compiled_symbols.kernels(listing.stored() if listing else b"")

    def device_definitions(self) -> frozenset[str] | None:
        """Return the symbols that the device code defines, or None if the object has no list."""
        listing = self.compiled_symbols
        return compiled_symbols.definitions(listing.stored()) if listing else None


class Catalog:
    """The objects, archive members and shared libraries of a link. No bitcode is read yet.

    `label` is the name to show instead, if the only input is a temporary file. `swapped` gives
    other targets to the modules of each object that has unlinked code for its first key.
    """

    def __init__(
        self,
        inputs: Iterable[ld.Input],
        label: str = "",
        swapped: Mapping[DeviceTarget, DeviceTarget] | None = None,
    ) -> None:
        self._label, self._swapped = label, swapped or {}
        self.objects: list[HostObject] = []
        self.libraries: list[Library] = []
        self._library_files: dict[int, ld.Input] = {}
        self.code: dict[Module, Blob] = {}
        self.repeated_names: set[tuple[str, str]] = set()
        """Each pair is an archive's path and a name that several of its members share."""
        self.runtime_needs: set[str] = set()
        """The compiler's runtime libraries that the link's SYCL shared libraries need."""
        self._labels: set[str] = set()
        self._states: dict[str, os.stat_result] = {}
        mentions: dict[str, list[tuple[int, ld.Input]]] = {}
        groups: dict[int, list[int]] = {}
        for position, each in enumerate(inputs):
            mentions.setdefault(os.path.realpath(each.path), []).append((position, each))
            groups.setdefault(each.group, []).append(position)
        self.groups = tuple(range(at[0], at[-1] + 1) for group, at in groups.items() if group)
        self.positions = {path: tuple(at for at, _ in found) for path, found in mentions.items()}
        """Maps each file's real path to the positions where the link line names it."""
        for path, found in mentions.items():
            origin = min((each for _, each in found), key=lambda each: (each.lazy, each.as_needed))
            self._add(origin, self.positions[path])

    def file_of(self, library: Library) -> ld.Input:
        return self._library_files[library.position]

    def require_unchanged(self) -> None:
        """Raise if a file has changed since it was listed, or host and device code could differ."""
        for path, before in self._states.items():
            now = os.stat(path)
            # A new hard link or a chmod also changes ctime, but not the content.
            is_explained = (now.st_nlink, now.st_mode) != (before.st_nlink, before.st_mode)
            is_touched = now.st_ctime_ns != before.st_ctime_ns and not is_explained
            if is_touched or _version(now) != _version(before):
                raise InputError(_label(path), CHANGED)

    def _add(self, origin: ld.Input, positions: tuple[int, ...]) -> None:
        self._states[origin.path] = os.stat(origin.path)
        view = View.of_file(origin.path, self._label or _label(origin.path))
        if origin.kind == ld.SHARED:
            self._add_library(origin, view, positions[0])
        elif origin.kind == ld.OBJECT:
            self._add_object(origin, "", view, positions)
        else:
            names = set()
            for name, member in archive.members(view):
                if name in names:
                    self.repeated_names.add((origin.path, name))
                names.add(name)
                if member.path not in self._states:  # a thin archive's
                    self._states[member.path] = os.stat(member.path)
                self._add_object(origin, name, member, positions)

    def _module(self, position: int, label: str, bundle: bundles.Bundle, deflated: bool) -> Module:
        module = Module(position, len(self.code), label, bundle.target, bundle.options)
        self.code[module] = Blob.of(bundle.code, deflated)
        return module

    def _add_library(self, origin: ld.Input, view: View, position: int) -> None:
        if not elf.is_native(view):
            return
        file = elf.Elf(view)
        offered, bitcode = interface.read(file) or (None, {})
        modules = tuple(
            self._module(position, view.label, bundles.Bundle(target, code), deflated=True)
            for target, code in bitcode.items()
            if code.size
        )
        needs = []
        if offered or file.named(markers.IMAGE_TABLE):
            needs = runtime_names.compilers_libraries_in(file.read(".dynstr"))
        self.runtime_needs.update(needs)
        runtime_abi = next((n for n in needs if n.startswith(runtime_names.SYCL_LIBRARY)), "")
        library = Library(view.label, position, offered, modules, runtime_abi, origin.as_needed)
        self.libraries.append(library)
        self._library_files[position] = origin

    def _of(self, fat: bundles.FatObject) -> list[bundles.Bundle]:
        forced = next(iter(self._swapped), None)
        if not any(b.target == forced and not b.code.startswith(elf.MAGIC) for b in fat.bundles):
            return list(fat.bundles)
        return [b._replace(target=self._swapped.get(b.target, b.target)) for b in fat.bundles]

    def _add_object(
        self, origin: ld.Input, name: str, view: View, positions: tuple[int, ...]
    ) -> None:
        if not markers.object_may_hold_device_code(view):
            return
        label, number = view.label, 1
        while label in self._labels:
            number += 1
            label = f"{view.label}#{number}"
        self._labels.add(label)
        fat = bundles.read_object(view)
        listing, is_separate_link = None, False
        if fat.lto_host is None:
            file = elf.Elf(view)
            listing = next((file.content(s) for s in file.named(markers.COMPILED_SYMBOLS)), None)
            is_separate_link = markers.is_separate_link(file)
        is_candidate = is_separate_link or (name and fat.lto_host is None)
        member = prelinked.read(view) if is_candidate else None
        source = Source(
            label=label,
            modules=tuple(self._module(positions[0], label, b, False) for b in self._of(fat)),
            taken=not origin.lazy,
            archive=origin.path if name else "",
            positions=positions,
            prelinked=member,
            launches=compiled_symbols.kernels(listing.read() if member and listing else b""),
            lazy=origin.lazy,
            turn=Turn(positions[0], -1, positions[0]),
        )
        self.objects.append(
            HostObject(
                source,
                origin,
                name,
                Blob.of(view),
                Blob.of(listing) if listing is not None else None,
                Blob.of(fat.lto_host) if fat.lto_host is not None else None,
                is_separate_link,
            )
        )


def _label(path: str) -> str:
    """Normalize a path for messages, unless it has `dir/..`: `dir` may be a symbolic link."""
    return path if ".." in path else os.path.normpath(path)
