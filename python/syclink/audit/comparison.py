"""Compares two builds of a shared library, to see if the older one's consumers still load."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from syclink.formats.elf import dynamic
from syclink.formats.elf.metadata import read_dependencies
from syclink.formats.images.table import read_images
from syclink.formats.source_names import demangle
from syclink.formats.stored import interface
from syclink.formats.symbol_names import is_reserved
from syclink.linkline.options import COPY, RUNTIME
from syclink.targets.target import DeviceTarget

ADDED, CHANGED, REMOVED, UNCHANGED = "added", "changed", "removed", "unchanged"
NARROWED, UNKNOWN, INHERITED = "narrowed", "unknown", "inherited"
_LINKERS_SYMBOLS = ("_init", "_fini", "_end", "_edata", "_etext")
_RESERVED_PREFIXES = ("__", "_intel_", "irc__")
_FORTRAN_MODULE = "_MOD_"
_Export = tuple[str, DeviceTarget]


class Build(NamedTuple):
    """The symbols and device code that one build of a library exports."""

    path: str
    soname: str
    symbols: dynamic.DynamicSymbols
    guards: Mapping[_Export, str]
    """Maps each export to its guard symbol, or to "" if guards are off."""
    code: Mapping[DeviceTarget, bytes]
    at_run_time: frozenset[_Export]
    """The symbols that the library's images export to the SYCL runtime."""


class Change(NamedTuple):
    """How a device function changed between the builds, and whether its consumers still load."""

    symbol: str
    change: str
    linking: str
    loads: bool


def read_build(path: str, label: str) -> Build:
    file = dynamic.open_library(path, label)
    offered, code = interface.read(file) or (None, {})
    offers = offered.offers if offered else {}
    return Build(
        path=label,
        soname=read_dependencies(file.view).soname,
        symbols=dynamic.read_dynamic_symbols(file),
        guards={(n, t): guard for t, offer in offers.items() for n, guard in offer.exports.items()},
        code={target: view.read() for target, view in code.items()},
        at_run_time=frozenset(
            (name, image.target)
            for image in read_images(file)
            for name in image.exports
            if not is_reserved(name)
        ),
    )


def compare(old: Build, new: Build) -> dict[str, Any]:
    """Describe the differences, as `syclink diff --json` prints them."""
    targets: dict[Change, set[DeviceTarget]] = {}
    for change, target in (*_copied(old, new), *_linked_at_run_time(old, new)):
        if change.change != UNCHANGED or not change.loads:
            targets.setdefault(change, set()).update([target] if target else ())
    functions = [
        {"name": demangle(change.symbol), **change._asdict(), "targets": sorted(map(str, found))}
        for change, found in sorted(targets.items(), key=lambda item: (item[0].loads, item[0]))
    ]
    lost = [
        {"name": demangle(each.name), "symbol": each.name, "version": each.version}
        for each in sorted(old.symbols.defined)
        if _is_host_interface(each.name, old) and not new.symbols.satisfies(each)
    ]
    is_renamed = bool(old.soname) and old.soname != new.soname
    return {
        "old": {"file": old.path, "soname": old.soname},
        "new": {"file": new.path, "soname": new.soname},
        "compatible": not (is_renamed or lost) and all(change.loads for change in targets),
        "functions": functions,
        "removed_host_symbols": lost,
    }


def _copied(old: Build, new: Build) -> Iterator[tuple[Change, DeviceTarget | None]]:
    references: dict[str, list[dynamic.Reference]] = {}
    for each in old.symbols.defined:
        if each.name.startswith(interface.GUARD_PREFIX):
            references.setdefault(each.name, []).append(each)

    def loads(guard: str) -> bool:
        return all(map(new.symbols.satisfies, references.get(guard, ())))

    exported = {name for name, _ in new.guards}
    for (name, target), guard in old.guards.items():
        now = new.guards.get((name, target))
        if now is None:
            change = NARROWED if name in exported else REMOVED
        elif guard and now:
            is_same = interface.guarded_code(guard) == interface.guarded_code(now)
            change = UNCHANGED if is_same else CHANGED
        else:  # without guards, only the target's bitcode as a whole can be compared
            change = UNCHANGED if old.code[target] == new.code[target] else UNKNOWN
        yield Change(name, change, COPY, loads(guard)), target
    for name, target in new.guards.keys() - old.guards.keys():
        yield Change(name, ADDED, COPY, True), target
    for guard in references.keys() - set(old.guards.values()):
        if not loads(guard):
            yield Change(interface.guarded_function(guard), INHERITED, COPY, False), None


def _linked_at_run_time(old: Build, new: Build) -> Iterator[tuple[Change, DeviceTarget]]:
    for name, target in old.at_run_time - new.at_run_time:
        yield Change(name, REMOVED, RUNTIME, False), target
    for name, target in new.at_run_time - old.at_run_time:
        yield Change(name, ADDED, RUNTIME, True), target


def _is_host_interface(name: str, build: Build) -> bool:
    """Say whether removing a host symbol from the library could break a consumer.

    Weak symbols cannot, since consumers have their own copies of inline functions. Reserved names
    come from the compiler's libraries.
    """
    if name in build.symbols.weak or name.startswith(interface.GUARD_PREFIX):
        return False
    is_reserved_name = name in _LINKERS_SYMBOLS or name.startswith(_RESERVED_PREFIXES)
    return _FORTRAN_MODULE in name or not is_reserved_name
