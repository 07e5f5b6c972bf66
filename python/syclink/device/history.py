"""Keeps a record of what went into each unit, so that `--explain` can say what has changed since.

Records are written only for units that the cache lacked, so they cost a warm link nothing.
"""

import json
import os
from typing import Any

from syclink import summary
from syclink.cache.entries import RECORDS, UNITS
from syclink.cache.keys import key_of
from syclink.cache.store import Cache
from syclink.device import differences
from syclink.device.differences import Record, SymbolRecord
from syclink.inputs.summaries import Summaries
from syclink.plan.model import Batch, Slice
from syclink.toolchain.identity.ingredients import Ingredients
from syclink.toolchain.link.device_linker import DeviceLinker

_BUILDS_KEPT = 8


class History:
    """Records the builds of units, indexed by their files and their kernels."""

    def __init__(
        self, summaries: Summaries, linker: DeviceLinker, cache: Cache, folder: str
    ) -> None:
        self._summaries = summaries
        self._linker = linker
        self._cache = cache
        self._folder = folder

    def add(self, batch: Batch, key: str) -> None:
        """Record a batch that has entered the cache under this key."""
        self._cache.put(RECORDS, key, json.dumps(self._record(batch)).encode())
        for index in _indexes(batch):
            keys = [key, *(other for other in self._read(index) or () if other != key)]
            self._cache.put(RECORDS, index, json.dumps(keys[:_BUILDS_KEPT]).encode())

    def reasons(self, batch: Batch, key: str) -> list[str]:
        """Say why a batch is not cached, by comparing it with the most similar earlier build."""
        if self._cache.has(UNITS, key):
            return ["its entry was damaged"]
        if self._cache.has(RECORDS, key):
            return ["nothing changed, but its entry was evicted or removed"]
        now = self._record(batch)
        keys = {other for index in _indexes(batch) for other in self._read(index) or ()}
        latest_first = sorted(keys, key=lambda other: -self._cache.last_use(UNITS, other))
        earlier = [Record(*fields) for fields in map(self._read, latest_first) if fields]
        return differences.from_closest(earlier, now)

    def _read(self, key: str) -> Any:
        content = self._cache.get(RECORDS, key) if self._cache.has(RECORDS, key) else None
        return content and json.loads(content)

    def _record(self, batch: Batch) -> Record:
        symbols: dict[str, SymbolRecord] = {}
        contexts: dict[str, str] = {}
        ingredients: Ingredients = {}
        for unit in batch:
            for piece in (*unit.code.slices, *unit.code.copied):
                file = piece.module.label.rpartition("/")[2]
                context = self._summaries.summary(piece.module).context
                contexts[file] = key_of(contexts.get(file, ""), context)[:16]
                self._add_symbols(piece, file, symbols)
            own = {} if unit.finished else self._linker.ingredients(unit.kind, self._folder)
            for name, (kind, values) in own.items():
                ingredients[name] = kind, ingredients.get(name, (kind, []))[1] + values
        return Record([str(unit.code.target) for unit in batch], symbols, contexts, ingredients)

    def _add_symbols(self, piece: Slice, file: str, found: dict[str, SymbolRecord]) -> None:
        """Add a slice's definitions, and the local functions that they reach."""
        symbols = self._summaries.summary(piece.module).symbols
        names, seen = list(piece.keep), set(piece.keep)
        for name in names:
            symbol = symbols[name]
            local = (each for each in symbol.mentions if symbols[each].linkage in summary.LOCAL)
            helpers = [each for each in local if symbols[each].kind == summary.FUNCTION]
            names += [each for each in helpers if each not in seen]
            seen.update(helpers)
            # One name can have several bodies: one per architecture and, if local, one per file.
            digest = key_of(found[name][1], symbol.digest) if name in found else symbol.digest
            found[name] = (symbol.kind, digest[:16], file, helpers)


def _indexes(batch: Batch) -> list[str]:
    """Return the keys under which a batch is indexed: each file, and its first kernel."""
    first = batch[0]
    kernels = {module.label: name for name, module in sorted(first.kernels, reverse=True)}
    files = kernels or [piece.module.label for piece in first.code.slices]
    names = (*map(os.path.abspath, files), *kernels.values())
    return [key_of("builds", first.code.target.family, name) for name in names]
