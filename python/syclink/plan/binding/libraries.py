"""Finds which shared libraries export a device symbol, and how a kernel gets it from one."""

from collections.abc import Callable, Container, Iterator
from functools import cache
from typing import NamedTuple

from syclink import summary
from syclink.formats.stored.interface import Offer
from syclink.linkline.options import COPY, RUNTIME
from syclink.plan.model import Call
from syclink.plan.request import Definition, Facts, Library, Module, Request
from syclink.summary.merkle import reaching
from syclink.targets.compat import best_for
from syclink.targets.target import AMD_GPU, DeviceTarget

VISIBLE, UNCERTAIN, HIDDEN = range(3)
"""The ranks of a library's symbol by its visibility to host code, most visible first."""


class Offered(NamedTuple):
    """One library's definition of a symbol."""

    library: Library
    offer: Offer
    definition: Definition
    visibility: int


class Shared(NamedTuple):
    """A device call that resolves to a shared library."""

    call: Call
    definition: Definition | None
    """None for a library that was linked without Syclink."""
    note: str = ""
    is_hidden: bool = False


def _usable(target: DeviceTarget, library: Library) -> Iterator[tuple[Module, Offer]]:
    """Yield a library's modules that can be linked into code for `target`, best match first."""
    modules = {module.target: module for module in library.modules}
    while library.interface and (best := best_for(target, modules)):
        yield modules.pop(best), library.interface.offers[best]


class Libraries:
    """Looks up one target's device symbols in the shared libraries of a link."""

    def __init__(
        self,
        target: DeviceTarget,
        request: Request,
        facts: Facts,
        interposer: Callable[[Library, Definition], object],
    ) -> None:
        self._target, self._interposer = target, interposer
        self._request = request
        self._facts = facts
        self._usable = [(each, list(_usable(target, each))) for each in request.libraries]
        self._offered: dict[str, list[Offered]] = {}
        self._stateful = cache(self._reaching_state)
        self._reaching_overrides: dict[Module, Container[str]] = {}

    def offering(self, symbol: str) -> list[Offered]:
        """List each library's definition of a symbol, in link order."""
        if symbol not in self._offered:
            found = (self._find(library, usable, symbol) for library, usable in self._usable)
            self._offered[symbol] = [each for each in found if each]
        return self._offered[symbol]

    def visibly_offering(self, symbol: str) -> list[Offered]:
        return [each for each in self.offering(symbol) if each.visibility == VISIBLE]

    def is_interposable(self, library: Library, definition: Definition) -> bool:
        """Say whether host code gets a symbol of a library's interface through the loader."""
        module, symbol = definition
        if symbol.state or symbol.is_work_group or not library.interface:  # variables are merged
            return False
        in_copies = library.interface.offers[module.target].interposable
        return symbol.name in in_copies or symbol.name in self._facts.bound_by_loader(library)

    def _find(
        self, library: Library, usable: list[tuple[Module, Offer]], name: str
    ) -> Offered | None:
        for module, offer in usable:
            symbol = name in offer.exports and self._facts.summary(module).symbols.get(name)
            if symbol and symbol.linkage in summary.GLOBAL:
                definition = Definition(module, symbol)
                visibility = self._visibility(library, offer, definition)
                return Offered(library, offer, definition, visibility)
        return None

    def _visibility(self, library: Library, offer: Offer, definition: Definition) -> int:
        symbol = definition.symbol
        if self._facts.defines_on_host(library, symbol.name):
            return VISIBLE
        # The bitcode tells less surely: a copy's hidden namesake may have marked the symbol.
        listed = offer.hidden
        if is_hidden_in_bitcode(definition) if listed is None else symbol.name in listed:
            return HIDDEN
        has_host_code = self._facts.has_host_code(library, symbol.name)
        if has_host_code is None and offer.hidden is None:
            return UNCERTAIN  # either a version script hid it, or it exists only in device code
        return HIDDEN if has_host_code else VISIBLE

    def call_to(self, offered: Offered) -> Shared:
        """Decide whether a definition is copied at link time or linked by the SYCL runtime."""
        library, offer, definition, visibility = offered
        name, note = definition.symbol.name, ""
        guard = offer.exports[name] if self._request.sharing.guards else ""
        call = Call(name, self._target, library, COPY, guard)
        if self._request.sharing.linking == RUNTIME:
            if obstacle := self._obstacle(offered):
                note = f"{self._target} copies from {library.label}: {obstacle}"
            else:
                call = call._replace(linking=RUNTIME, guard="")
        return Shared(call, definition, note, visibility == HIDDEN)

    def _obstacle(self, offered: Offered) -> str:
        """Return the reason why the SYCL runtime cannot link a definition, or "" if it can."""
        module, symbol = offered.definition
        if obstacle := self._facts.runtime.linking_obstacle(self._target):
            return obstacle
        if not offered.offer.runtime or module.target != self._target:
            return f"{offered.library.label} was not linked with --shared-linking runtime"
        if symbol.kind != summary.FUNCTION:
            return "the SYCL runtime links functions, not variables"
        if symbol.is_alias:
            return "the SYCL runtime does not link aliases, such as constructors"
        if symbol.name in self._stateful(module):
            return "the SYCL runtime does not share a variable between the images that it links"
        if symbol.name in self._overridden(offered.library, module):
            return "it calls a function that another file overrides"
        if sum(each.offer.runtime for each in self.offering(symbol.name)) > 1:
            return "the SYCL runtime might take another library's function of that name"
        return ""

    def _reaching_state(self, module: Module) -> Container[str]:
        symbols = self._facts.summary(module).symbols
        variables = [name for name, symbol in symbols.items() if symbol.state]
        return reaching(variables, {name: symbol.mentions for name, symbol in symbols.items()})

    def _overridden(self, library: Library, module: Module) -> Container[str]:
        """Name the functions of a library's module that reach one which another file overrides."""
        if module not in self._reaching_overrides:
            symbols = self._facts.summary(module).symbols
            self._reaching_overrides[module] = ()  # libraries may import from each other

            def is_overridden(symbol: summary.DeviceSymbol) -> bool:
                if symbol.linkage == summary.DECLARED:  # the runtime links it from another library
                    found = self.visibly_offering(symbol.name)[:1]
                    return any(
                        symbol.name in self._overridden(e.library, e.definition.module)
                        for e in found
                    )
                own = Definition(module, symbol)
                return self.is_interposable(library, own) and bool(self._interposer(library, own))

            goals = [name for name, symbol in symbols.items() if is_overridden(symbol)]
            mentions = {name: symbol.mentions for name, symbol in symbols.items()}
            self._reaching_overrides[module] = reaching(goals, mentions)
        return self._reaching_overrides[module]

    def call_by_image(self, symbol: str) -> Shared | None:
        """Find a library with no device interface whose images export a symbol to the runtime."""
        if self._facts.runtime.linking_obstacle(self._target):
            return None
        for library in self._request.libraries:
            if symbol in self._facts.image_exports(library).get(self._target, ()):
                return Shared(Call(symbol, self._target, library, RUNTIME), None)
        return None


def is_hidden_in_bitcode(definition: Definition) -> bool:
    """Say whether the source hides a symbol. AMD bitcode cannot tell: it hides every symbol."""
    return definition.symbol.hidden and definition.module.target.family != AMD_GPU
