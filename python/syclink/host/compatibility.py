"""Keeps the consumers of a library's earlier builds loading, for `--compatible-with`.

The new build exports the earlier builds' guards as well as its own. They are read from the dynamic
symbol table, which survives strip and includes the guards that an earlier build itself inherited.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from syclink.errors import UsageError, some_of
from syclink.formats import compression, elf
from syclink.formats.elf.dynamic import Reference, open_library, read_dynamic_symbols
from syclink.formats.elf.metadata import read_dependencies
from syclink.formats.files import View
from syclink.formats.short_names import short_names
from syclink.formats.source_names import variable_name
from syclink.formats.stored import interface
from syclink.formats.stored.interface import GUARD_PREFIX, guarded_function
from syclink.plan.findings import Finding, finding
from syclink.plan.model import Plan
from syclink.summary import DeviceGlobal
from syclink.summary.merkle import reaching


class EarlierBuild(NamedTuple):
    """The soname and guard symbols that the consumers of an earlier build need at load time."""

    path: str
    soname: str
    guards: list[Reference]
    users: Mapping[DeviceGlobal, Set[str]]
    """Maps each device global in its interface to the symbols that reach it."""


def _read_build(path: str) -> EarlierBuild:
    file = open_library(path)
    guards = read_dynamic_symbols(file, GUARD_PREFIX).defined
    default_first = sorted(guards, key=lambda guard: (not guards[guard], guard))
    return EarlierBuild(path, read_dependencies(file.view).soname, default_first, _users(file))


def _users(library: elf.Elf) -> dict[DeviceGlobal, set[str]]:
    from syclink.formats.llvm.table import read_table
    from syclink.summary.summarize import device_globals
    from syclink.summary.workers import summarize_bitcode

    users: dict[DeviceGlobal, set[str]] = {}
    _, blobs = interface.read(library) or (None, {})
    for blob in (each for each in blobs.values() if each.size):
        module = View.of_bytes(compression.inflate(blob), blob.label)
        if variables := device_globals(read_table(module)):
            mentions = {n: s.mentions for n, s in summarize_bitcode(module).symbols.items()}
            for name, known in variables.items():
                users.setdefault(known, set()).update(reaching([name], mentions))
    return users


def _lost_variables(build: EarlierBuild, plan: Plan) -> dict[str, str]:
    """Map each function whose old copies would use a device global that is gone to its name."""
    lost = (pair for pair in build.users.items() if pair[0] not in plan.device_globals)
    return {name: variable_name(known.unique_id) for known, names in lost for name in names}


def read_earlier_builds(paths: Sequence[str]) -> list[EarlierBuild]:
    if "" in paths:
        raise UsageError("--compatible-with needs a value: an earlier build of the library")
    return list(map(_read_build, dict.fromkeys(paths)))


def kept_guards(builds: Sequence[EarlierBuild], plan: Plan) -> list[Reference]:
    """List the earlier guards of the functions that the library still exports, for any target."""
    exported = _exported(plan)
    exported -= {name for build in builds for name in _lost_variables(build, plan)}
    guards = dict.fromkeys(guard for build in builds for guard in build.guards)
    return [guard for guard in guards if guarded_function(guard.name) in exported]


def _exported(plan: Plan) -> set[str]:
    return {name for export in plan.exports.values() for name in export.offer.exports}


def incompatibilities(
    builds: Sequence[EarlierBuild], plan: Plan, linked: elf.Elf, output: str
) -> Iterator[Finding]:
    """Report each reason why consumers of an earlier build will not load with the new one."""
    if not builds:
        return
    offered = read_dynamic_symbols(linked, GUARD_PREFIX)
    soname, exported = read_dependencies(linked.view).soname, _exported(plan)
    for build in builds:
        unmet = [guard for guard in build.guards if not offered.satisfies(guard)]
        functions = {guarded_function(guard.name) for guard in unmet}
        removed, lost = functions - exported, _lost_variables(build, plan)
        variables = sorted({lost[name] for name in functions if name in lost})
        hidden = [guard for guard in unmet if guarded_function(guard.name) in exported - set(lost)]
        versions = sorted({guard.version for guard in hidden if guard.version} - offered.versions)
        problems = []
        if build.soname and build.soname != soname:
            why = f"they ask for {build.soname}, and its soname is {soname or 'not set'}"
            problems.append((why, "keep the soname, or drop --compatible-with"))
        if removed:
            why = f"it no longer exports {some_of(short_names(sorted(removed)))} to device code"
            problems.append((why, "export that again, or give the library a new soname"))
        if variables:
            why = f"their copies use {some_of(variables)}, which has another size or unique ID now"
            problems.append((why, "keep its size, and the names of its source and object"))
        if versions:
            why = f"it lacks the symbol version {some_of(versions)}"
            problems.append((why, "keep that node in the version script"))
        elif hidden:
            problems.append(("it hides their guard symbols", f"let it export {GUARD_PREFIX}*"))
        for why, fix in problems:
            message = f"some consumers of {build.path} will not load with {output}"
            yield finding("incompatible-library", message, [output, build.path], why=why, fix=fix)
