"""Answers the planner's questions about the compiler that links."""

import contextlib
from collections.abc import Container, Iterable
from functools import partial

from syclink.cache.keys import key_of
from syclink.cache.store import MODULES
from syclink.errors import SyclinkError
from syclink.targets.target import DeviceTarget
from syclink.toolchain import builtins, releases, runtime, supplied
from syclink.toolchain.device_linker import DeviceLinker
from syclink.toolchain.probe import Probe


class Capabilities:
    """What a compiler gives device code. `plan.model.Toolchain` describes the questions."""

    def __init__(self, probe: Probe, linker: DeviceLinker) -> None:
        self._probe = probe
        self._linker = linker
        self._builtins: dict[DeviceTarget, frozenset[str]] = {}

    def prepare(self, targets: Iterable[DeviceTarget]) -> None:
        """Find out early what linking these targets will need to know. A failure can wait."""
        for target in targets:
            with contextlib.suppress(SyclinkError):
                self._linker.prepare(target)
                if not target.is_spir:
                    self._defined(target)

    @property
    def producer(self) -> str:
        return self._probe.producer

    @property
    def runtime_abi(self) -> str:
        return self._probe.runtime_abi

    def is_older_than(self, producer: str) -> bool:
        return releases.is_newer(producer, than=self.producer)

    def has_newer_runtime_than(self, producer: str) -> bool:
        return releases.has_older_runtime(producer, than=self.producer)

    def runtime_linking_obstacle(self, target: DeviceTarget) -> str:
        return runtime.linking_obstacle(self._probe, target)

    def supplies(self, symbol: str, target: DeviceTarget) -> bool:
        is_librarys = builtins.must_come_from_library(symbol, target)
        may_be = not is_librarys and supplied.may_be_supplied(symbol, target)
        return may_be or symbol in self._defined(target)

    def is_host_only(self, symbol: str, target: DeviceTarget) -> bool:
        return supplied.runs_on_cpu_only(symbol, target) and symbol not in self._defined(target)

    def advice_for(self, symbol: str) -> str:
        return supplied.advice_for(symbol)

    def _defined(self, target: DeviceTarget) -> Container[str]:
        if target not in self._builtins:
            libraries = self._linker.libraries(target)
            self._builtins[target] = builtins.defined_by(self._probe, libraries, target)
        return self._builtins[target]

    def is_builtin(self, symbol: str, target: DeviceTarget) -> bool:
        return builtins.must_come_from_library(symbol, target)

    def has_fallback(self, symbol: str, target: DeviceTarget) -> bool:
        return builtins.has_fallback(symbol, target)

    def describe_builtin(self, symbol: str) -> tuple[str, list[str]]:
        return builtins.feature_of(symbol), builtins.vendors_with(self._probe, symbol)

    def fallback_identity(self) -> str:
        """Return what a cache key needs to know of our fallbacks for builtins."""
        return builtins.fallback_identity()

    def fallback_bitcode(self, symbol: str, target: DeviceTarget, folder: str) -> bytes:
        """Return our fallback for a builtin, compiled once."""
        key = key_of(builtins.fallback_identity(), symbol, str(target), self.producer)
        make = partial(builtins.compile_fallback, self._probe, symbol, target, folder)
        return self._probe.cache.get_or_make(MODULES, key, make, f"the fallback for {symbol}")
