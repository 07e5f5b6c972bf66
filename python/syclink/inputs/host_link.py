"""Answers the planner's questions about the host link, by asking the linker itself."""

import os
import re
from collections.abc import Collection, Sequence
from functools import cache, cached_property

from syclink import process
from syclink.formats import elf
from syclink.formats.elf.metadata import read_dependencies
from syclink.formats.elf.symbols import SymbolNames, symbol_names
from syclink.formats.elf.writer import NewSection, write_object
from syclink.formats.files import View
from syclink.inputs.catalog import Catalog, HostObject
from syclink.inputs.trial_link import Trial
from syclink.linkline import ld
from syclink.plan.request import Definition, HostLink, Library, Module
from syclink.scratch import write_file


class TriedHostLink(HostLink):
    """Answers with a trial link."""

    def __init__(self, trial: Trial, catalog: Catalog, folder: str) -> None:
        super().__init__(ld.flavour_of(trial.linker), catalog.groups)
        self._trial = trial
        self._catalog = catalog
        self._folder = folder
        self._local_by_script = cache(self._link_with_scripts)

    @cached_property
    def _dynamic(self) -> SymbolNames:
        return symbol_names(self._trial.output(), dynamic=True)

    @cached_property
    def _needed(self) -> set[str]:
        return set(map(os.path.basename, read_dependencies(self._trial.output()).needed))

    def defines(self, symbol: str) -> bool:
        return symbol in self._trial.symbols.defined

    def mentions(self, symbol: str) -> bool:
        return self.defines(symbol) or symbol in self._trial.symbols.undefined

    def imports(self, symbol: str) -> bool:
        return symbol in self._dynamic.undefined

    def exports(self, symbol: str) -> bool:
        return symbol in self._dynamic.defined

    def keeps(self, library: Library) -> bool:
        path = self._catalog.file_of(library).path
        name = read_dependencies(View.of_file(path, library.label)).soname or path
        return os.path.basename(name) in self._needed

    def hides(self, exports: Sequence[Definition]) -> Collection[str]:
        owners = {m: each for each in self._catalog.objects for m in each.source.modules}
        listed = re.split("[,:]", ",".join(self._trial.line.values("exclude-libs")))
        names_in: dict[Module, set[str]] = {}
        for module, symbol in exports:
            names_in.setdefault(module, set()).add(symbol.name)
        hidden: set[str] = set()
        for module, names in names_in.items():
            is_excluded = _is_excluded(owners[module], listed)
            hidden |= names if is_excluded else names & _hidden(owners[module])
        return hidden | self._local_by_script(frozenset(symbol.name for _, symbol in exports))

    def _link_with_scripts(self, names: frozenset[str]) -> frozenset[str]:
        """Link a library that defines only these names, and see which the version scripts hide."""
        linker, scripts = self._trial.linker, self._trial.line.version_scripts().values()
        if not scripts or not names:
            return frozenset()
        section = NewSection(".data", elf.SHF_ALLOC | elf.SHF_WRITE, defines=sorted(names))
        probe = write_file(self._folder, "exports.o", write_object([section]))
        command = [linker, "-shared", probe, "-o", f"{probe}.so"]
        command += [f"--version-script={script}" for script in scripts]
        command += ["--undefined-version"] if self.flavour == ld.LLD else []
        process.capture(command).check("the host link failed")
        return names - symbol_names(View.of_file(f"{probe}.so"), dynamic=True).defined


def _is_excluded(member: HostObject, archives: list[str]) -> bool:
    """Say whether `--exclude-libs` names a member's archive."""
    name = os.path.basename(member.source.archive)
    return bool(name) and not {"ALL", name, name.removesuffix(".a")}.isdisjoint(archives)


def _hidden(each: HostObject) -> frozenset[str]:
    return frozenset() if each.lto_host else symbol_names(each.content.view(), dynamic=False).hidden
