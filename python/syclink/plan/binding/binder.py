"""Binds each device symbol, once per target, to the definition that the host linker would pick."""

from collections.abc import Iterable

from syclink import summary
from syclink.plan.binding.libraries import HIDDEN, Libraries, Offered, Shared
from syclink.plan.binding.search import Search
from syclink.plan.request import Definition, Facts, HostLink, Library, Module, Request
from syclink.targets.target import DeviceTarget


def _preferred(definitions: list[Definition]) -> Definition:
    """Return the strongest definition, or the first of them if several are equally strong."""
    return max(definitions, key=lambda each: each.symbol.strength)


class Binder:
    """Resolves the device symbols of one target."""

    def __init__(
        self, target: DeviceTarget, request: Request, facts: Facts, host: HostLink
    ) -> None:
        self.target = target
        self.libraries = Libraries(target, request, facts, self.interposer)
        self._request = request
        self._facts = facts
        self._host = host
        self._search = Search(target, request, facts, host, self.libraries)
        self._turns = {m.serial: s.turn for s in request.sources if s.taken for m in s.modules}
        self._definitions: dict[str, list[Definition]] = {}
        self._bound: dict[str, Definition | Shared | None] = {}
        self.modules = self._search.run()
        """The modules whose files the host link takes, and those that device code needs."""
        for module in self.modules:
            self._add(module)

    def _add(self, module: Module) -> None:
        for name, symbol in self._facts.summary(module).symbols.items():
            if symbol.linkage in summary.GLOBAL and symbol.kind != summary.KERNEL:
                self._definitions.setdefault(name, []).append(Definition(module, symbol))

    def defines(self, symbol: str) -> bool:
        """Say whether an object in the host link has device code for a symbol."""
        return bool(self._taken(self._definitions.get(symbol, ())))

    def strong_definitions(self, symbol: str) -> list[Definition]:
        """List a symbol's strong definitions in the host link. Empty if it is defined only once."""
        found = self._definitions.get(symbol, ())
        taken = self._taken(found) if len(found) > 1 else []
        return [each for each in taken if each.symbol.linkage == summary.STRONG]

    def bind(self, symbol: str) -> Definition | Shared | None:
        """Return the definition that every reference to a symbol gets, if any is visible."""
        if symbol not in self._bound:
            found = self._definitions.get(symbol)
            self._bound[symbol] = self._choose(found) if found else self._from_library(symbol)
        return self._bound[symbol]

    def interposer(
        self, library: Library, copy: Definition
    ) -> Definition | Offered | Library | None:
        """Return the definition that the loader gives a library's host code, if it is other code.

        That is the output's own, or else the first library's. One with no device code is returned
        as its library. All definitions of an inline function count as the same code.
        """
        name = copy.symbol.name

        def is_other(found: Definition) -> bool:
            symbol = found.symbol
            is_inline = symbol.linkage in summary.ODR and symbol.strength == summary.WEAK_RANK
            return not is_inline and (symbol.digest != copy.symbol.digest or symbol.has_local_state)

        own = self._taken(self._definitions.get(name, ()))
        if own and is_other(_preferred(own)) and self._host.exports(name):
            return _preferred(own)
        for each in self._request.libraries:
            if each is library and copy.symbol.linkage in summary.GLOBAL:
                break
            if self._facts.defines_on_host(each, name) and self._search.is_kept(each):
                found = next((o for o in self.libraries.offering(name) if o.library is each), None)
                if found:
                    return found if is_other(found.definition) else None
                is_function = copy.symbol.kind == summary.FUNCTION
                return each if is_function and not self._facts.is_weak_on_host(each, name) else None
        return None

    def is_user_symbol(self, symbol: str) -> bool:
        """Say whether host code, or another target's code, has a symbol: then it is no builtin."""
        modules = (module for source in self._request.sources for module in source.modules)
        return (
            any(symbol in self._facts.may_define(module) for module in modules)
            or any(self._facts.defines_on_host(each, symbol) for each in self._request.libraries)
            or self._host.mentions(symbol)
        )

    def last_resort(self, symbol: str) -> Definition | Shared | None:
        """Resolve a strong reference that `bind` could not, from any member or a hidden export."""
        # The search missed this member if the reference is in code copied from a library.
        if modules := self._search.first_member_defining(symbol):
            for module in modules:
                self._add(module)
            self._bound.pop(symbol, None)
            return self.bind(symbol)
        offered = self.libraries.offering(symbol)
        return self.libraries.call_to(offered[0]) if offered else None

    def _taken(self, definitions: Iterable[Definition]) -> list[Definition]:
        taken = (each for each in definitions if each.module.serial in self._turns)
        return sorted(taken, key=lambda each: self._turns[each.module.serial])

    def _choose(self, definitions: list[Definition]) -> Definition | Shared:
        """Choose among definitions in objects and members, following the host link if it chose."""
        if len(definitions) == 1 and definitions[0].module.serial in self._turns:
            return definitions[0]
        best, taken = _preferred(definitions), self._taken(definitions)
        name = best.symbol.name
        if taken:
            in_host = _preferred(taken)
            is_final = in_host is best or in_host.symbol.strength != summary.WEAK_RANK
            return in_host if is_final or self._host.defines(name) else best
        if self.libraries.visibly_offering(name) and self._host.imports(name):
            return self._from_library(name) or best
        return best

    def _from_library(self, symbol: str) -> Shared | None:
        offered = [each for each in self.libraries.offering(symbol) if each.visibility != HIDDEN]
        if len(offered) > 1:
            offered.sort(key=self._rank)
        return self.libraries.call_to(offered[0]) if offered else None

    def _rank(self, offered: Offered) -> tuple[int, bool, bool]:
        """Rank libraries in the loader's search order. Among equals, the first named wins."""
        library, name = offered.library, offered.definition.symbol.name
        fails_host = not self._facts.defines_on_host(library, name) and self._host.imports(name)
        return offered.visibility, fails_host, not self._search.is_kept(library)
