"""Which definition a device reference gets: the one that the host linker would give it."""

from collections.abc import Iterator
from typing import NamedTuple

from syclink.formats import summary
from syclink.formats.summary import Entry
from syclink.plan.model import COPY, RUNTIME, Call, Facts, Library, Module, Request, Source
from syclink.targets.compat import best_for
from syclink.targets.target import DeviceTarget


class Definition(NamedTuple):
    """A symbol as one module defines it."""

    module: Module
    entry: Entry


class Shared(NamedTuple):
    """A call that a shared library serves."""

    call: Call
    definition: Definition | None
    """None for a library that the plain compiler built."""
    note: str = ""


_Candidate = tuple[tuple[int, ...], Definition | Shared]


def _usable(target: DeviceTarget, offered: set[DeviceTarget]) -> Iterator[DeviceTarget]:
    """Yield the offered targets whose code may join `target`'s, best first."""
    while best := best_for(target, offered):
        yield best
        offered = offered - {best}


class Resolver:
    """Resolves for one target."""

    def __init__(self, target: DeviceTarget, request: Request, facts: Facts) -> None:
        self.target = target
        self._request = request
        self._facts = facts
        self._taken: dict[str, list[Definition]] = {}
        self._outside: dict[str, list[_Candidate]] = {}
        self._left_out = [(s, m) for s in request.sources if not s.taken for m in self._modules(s)]
        for source in request.sources:
            for module in self._modules(source) if source.taken else ():
                for entry in facts.summary(module).entries.values():
                    if entry.kind != summary.KERNEL:
                        self._taken.setdefault(entry.name, []).append(Definition(module, entry))

    def _modules(self, source: Source) -> list[Module]:
        best = best_for(self.target, {module.target for module in source.modules})
        return [module for module in source.modules if module.target == best]

    def rivals(self, symbol: str) -> list[Definition]:
        """List a symbol's strong definitions in the host link. More than one is a fault."""
        return [d for d in self._taken.get(symbol, ()) if d.entry.linkage == summary.STRONG]

    def resolve(self, symbol: str, position: int) -> Definition | Shared | None:
        """`position` is that of the file with the reference."""
        if symbol in self._taken:
            return (self.rivals(symbol) or self._taken[symbol])[0]
        if symbol not in self._outside:
            self._outside[symbol] = list(self._candidates(symbol))

        def place(candidate: _Candidate) -> float:
            # A linker has a shared library's symbols from then on, but an archive's only there.
            positions, found = candidate
            later = (p for p in positions if p >= position or isinstance(found, Shared))
            return next(later, float("inf"))

        return min(self._outside[symbol], key=place)[1] if self._outside[symbol] else None

    def _candidates(self, symbol: str) -> Iterator[_Candidate]:
        for library in self._request.libraries:
            if shared := self._from_interface(library, symbol):
                yield (library.position,), shared
        for source, module in self._left_out:
            if self._facts.may_define(module, symbol):
                entry = self._facts.summary(module).entries.get(symbol)
                if entry and entry.kind != summary.KERNEL:
                    yield source.positions, Definition(module, entry)

    def _from_interface(self, library: Library, symbol: str) -> Shared | None:
        offers = library.interface.offers if library.interface else {}
        modules = {module.target: module for module in library.modules}
        for offered in _usable(self.target, set(modules)):
            offer = offers[offered]
            if symbol not in offer.exports:
                continue
            entry = self._facts.summary(modules[offered]).entries.get(symbol)
            if entry is None:
                continue
            definition = Definition(modules[offered], entry)
            obstacle = ""
            if self._request.shared_linking == RUNTIME:
                obstacle = self._facts.toolchain.runtime_linking_obstacle(self.target)
                if not obstacle and not (offer.runtime and offered == self.target):
                    obstacle = f"{library.label} was not linked with --shared-linking runtime"
                if not obstacle and entry.kind != summary.FUNCTION:
                    obstacle = "the SYCL runtime links functions, not variables"
                if not obstacle:
                    return Shared(Call(symbol, self.target, library, RUNTIME), definition)
            guard = offer.exports[symbol] if self._request.guard else ""
            note = obstacle and f"{self.target} copies from {library.label}: {obstacle}"
            return Shared(Call(symbol, self.target, library, COPY, guard), definition, note)
        return None

    def resolve_by_image(self, symbol: str) -> Shared | None:
        """Find a library without an interface whose images export a symbol to the runtime."""
        if self._facts.toolchain.runtime_linking_obstacle(self.target):
            return None
        for library in self._request.libraries:
            if symbol in self._facts.image_exports(library).get(self.target, ()):
                return Shared(Call(symbol, self.target, library, RUNTIME), None)
        return None
