"""Finds which shared libraries offer a device symbol, and how a kernel gets it from one."""

from collections.abc import Iterator
from typing import NamedTuple

from syclink import summary
from syclink.formats.stored.interface import Offer
from syclink.plan.model import COPY, RUNTIME, Call, Definition, Facts, Library, Module, Request
from syclink.targets.compat import best_for
from syclink.targets.target import AMD_GPU, DeviceTarget

VISIBLE, UNCERTAIN, HIDDEN = range(3)
"""How a library shows a symbol to host code, from the strongest claim to the weakest."""


class Offered(NamedTuple):
    """One library's definition of a symbol."""

    library: Library
    offer: Offer
    definition: Definition
    visibility: int


class Shared(NamedTuple):
    """A call that a shared library serves."""

    call: Call
    definition: Definition | None
    """None for a library that the plain compiler built."""
    note: str = ""
    is_hidden: bool = False


def _usable(target: DeviceTarget, library: Library) -> Iterator[tuple[Module, Offer]]:
    """Yield a library's modules whose code may join `target`'s, best first."""
    modules = {module.target: module for module in library.modules}
    while library.interface and (best := best_for(target, modules)):
        yield modules.pop(best), library.interface.offers[best]


class Libraries:
    """A link's shared libraries, as one target sees them."""

    def __init__(self, target: DeviceTarget, request: Request, facts: Facts) -> None:
        self._target = target
        self._request = request
        self._facts = facts
        self._usable = [(each, list(_usable(target, each))) for each in request.libraries]
        self._offered: dict[str, list[Offered]] = {}

    def offering(self, symbol: str) -> list[Offered]:
        """List each library's definition of a symbol, in link order."""
        if symbol not in self._offered:
            found = (self._find(library, usable, symbol) for library, usable in self._usable)
            self._offered[symbol] = [each for each in found if each]
        return self._offered[symbol]

    def visibly_offering(self, symbol: str) -> list[Offered]:
        return [each for each in self.offering(symbol) if each.visibility == VISIBLE]

    def _find(
        self, library: Library, usable: list[tuple[Module, Offer]], name: str
    ) -> Offered | None:
        for module, offer in usable:
            symbol = (
                self._facts.summary(module).symbols.get(name) if name in offer.exports else None
            )
            if symbol and symbol.linkage in summary.GLOBAL:
                definition = Definition(module, symbol)
                return Offered(
                    library, offer, definition, self._visibility(library, offer, definition)
                )
        return None

    def _visibility(self, library: Library, offer: Offer, definition: Definition) -> int:
        symbol = definition.symbol
        if self._facts.defines_on_host(library, symbol.name):
            return VISIBLE
        if symbol.name in (offer.hidden or ()) or is_hidden_in_bitcode(definition):
            return HIDDEN
        has_host_code = self._facts.holds_on_host(library, symbol.name)
        if has_host_code is None and offer.hidden is None:
            return UNCERTAIN  # a version script hid it, or only the device has it
        return HIDDEN if has_host_code else VISIBLE

    def call_to(self, offered: Offered) -> Shared:
        """Decide whether a definition is copied or left to the SYCL runtime."""
        library, offer, definition, visibility = offered
        name, note = definition.symbol.name, ""
        call = Call(name, self._target, library, COPY, offer.exports[name] * self._request.guard)
        if self._request.shared_linking == RUNTIME:
            if obstacle := self._obstacle(offered):
                note = f"{self._target} copies from {library.label}: {obstacle}"
            else:
                call = call._replace(linking=RUNTIME, guard="")
        return Shared(call, definition, note, visibility == HIDDEN)

    def _obstacle(self, offered: Offered) -> str:
        """Say why the SYCL runtime cannot link a definition. Empty if it can."""
        module, symbol = offered.definition
        if obstacle := self._facts.runtime.linking_obstacle(self._target):
            return obstacle
        if not offered.offer.runtime or module.target != self._target:
            return f"{offered.library.label} was not linked with --shared-linking runtime"
        if symbol.kind != summary.FUNCTION:
            return "the SYCL runtime links functions, not variables"
        if symbol.is_alias:
            return "the SYCL runtime does not link aliases, such as constructors"
        if sum(each.offer.runtime for each in self.offering(symbol.name)) > 1:
            return "the SYCL runtime might take another library's function of that name"
        return ""

    def call_by_image(self, symbol: str) -> Shared | None:
        """Find a library without an interface whose images export a symbol to the runtime."""
        if self._facts.runtime.linking_obstacle(self._target):
            return None
        for library in self._request.libraries:
            if symbol in self._facts.image_exports(library).get(self._target, ()):
                return Shared(Call(symbol, self._target, library, RUNTIME), None)
        return None


def is_hidden_in_bitcode(definition: Definition) -> bool:
    """Say whether the source hides a symbol. For AMD the compiler hides them all."""
    return definition.symbol.hidden and definition.module.target.family != AMD_GPU
