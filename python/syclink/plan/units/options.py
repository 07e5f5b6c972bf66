"""Gives each unit the backend options that its kernels were compiled with."""

from collections.abc import Sequence
from functools import cache

from syclink.driver import backend_options
from syclink.driver.backend_options import Options
from syclink.plan.binding.serving import recorded_options
from syclink.plan.model import Unit
from syclink.plan.request import Facts, Module, Request
from syclink.targets.target import CPU


class UnitOptions:
    """Says which options a module's kernels get besides the link's own."""

    def __init__(self, modules: Sequence[Module], request: Request, facts: Facts) -> None:
        self._facts = facts
        self._own, profile = request.backend.own, request.backend.profile
        # Meson also passes on the profiles of static libraries. A profile is the link's own only if
        # an object outside any archive was compiled with it.
        plain = {m for s in request.sources if not s.archive for m in s.modules} & set(modules)
        compiled = {option for m in plain if profile for option in recorded_options(m, facts)}
        self._profile = [option for option in profile if option in compiled]
        self.processors = {p: m for m in modules if m.target == CPU for p in self._processors_of(m)}
        """Maps each processor that CPU code is meant for to one of the modules that name it."""
        self.of = cache(self._of)

    def _processors_of(self, module: Module) -> list[str]:
        if made_for := self._facts.summary(module).made_for:
            return backend_options.processors_shown(made_for)
        return backend_options.processors_named(recorded_options(module, self._facts))

    def _of(self, module: Module) -> Options:
        recorded = (e for e in recorded_options(module, self._facts) if e not in self._profile)
        extra = (each for each in (*recorded, *self._profile) if each not in self._own)
        return backend_options.for_target(extra, module.target, self.processors)

    def of_unit(self, unit: Unit) -> Options:
        modules = dict.fromkeys(module for _, module in unit.kernels)
        return tuple(dict.fromkeys(option for module in modules for option in self.of(module)))
