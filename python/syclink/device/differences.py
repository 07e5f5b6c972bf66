"""Describes how one build of a unit differs from another, for `--explain`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from syclink import summary
from syclink.errors import some_of
from syclink.formats.short_names import short_name, short_names
from syclink.toolchain.identity.ingredients import DERIVED, VERSION, WORDS, Ingredients

_MOST_REASONS = 12

SymbolRecord = tuple[str, str, str, list[str]]
"""A symbol's kind, digest and file, and the local functions that it calls."""


class Record(NamedTuple):
    """The inputs to the cache key of a batch."""

    targets: list[str]
    symbols: dict[str, SymbolRecord]
    contexts: dict[str, str]
    """Maps each file to a digest of its compile options and debug information."""
    ingredients: Ingredients
    """The tools and options, as `DeviceLinker.ingredients` returns them."""

    @property
    def kernels(self) -> set[str]:
        return {name for name, (kind, *_) in self.symbols.items() if kind == summary.KERNEL}


def from_closest(earlier: Sequence[Record], now: Record) -> list[str]:
    """List how a build differs from the most similar earlier one. On a tie, the first wins."""
    kernels = now.kernels
    related = [each for each in earlier if each.kernels & kernels or not kernels]
    comparable = [each for each in related if each.targets == now.targets]
    if not comparable:
        others = some_of(" and ".join(each.targets) for each in related)
        first = f"first build for {' and '.join(now.targets)}"
        first += f" of {some_of(short_names(sorted(kernels)))}" if kernels else ""
        return [first + (others and f"; earlier ones were for {others}")]
    reasons = min((_between(each, now) for each in comparable), key=len)
    if len(reasons) > _MOST_REASONS:
        reasons[_MOST_REASONS:] = [f"and {len(reasons) - _MOST_REASONS} more changes"]
    return reasons


def _between(old: Record, new: Record) -> list[str]:
    reasons = [*_in_ingredients(old.ingredients, new.ingredients), *_in_symbols(old, new)]
    reasons += [
        f"the compile options or debug information of {file} changed"
        for file, context in new.contexts.items()
        if old.contexts.get(file, context) != context
    ]
    return reasons or [
        "its functions are the same, but not their order, linkage, local names or debug information"
    ]


def _in_ingredients(old: Ingredients, new: Ingredients) -> list[str]:
    reasons, consequences = [], []
    for name in sorted(old.keys() | new.keys()):
        kind, _ = new.get(name) or old[name]
        before, after = (each.get(name, (kind, []))[1] for each in (old, new))
        if before == after:
            continue
        if kind == WORDS:
            moves = [f"{name} {w} was added" for w in dict.fromkeys(after) if w not in before]
            moves += [f"{name} {w} was removed" for w in dict.fromkeys(before) if w not in after]
            reasons += moves or [f"the order of the {name}s changed"]
        elif kind == VERSION:
            reasons.append(f"{name} changed from {some_of(before)} to {some_of(after)}")
        elif kind == DERIVED:
            consequences.append(f"{name} changed")
        elif before and after:
            reasons.append(f"{name} changed")
        else:
            consequences.append(f"{name} is {'now' if after else 'no longer'} used")
    return reasons or consequences


def _in_symbols(old: Record, new: Record) -> Iterator[str]:
    kept = new.symbols.keys() & old.symbols.keys()
    changed = {name for name in kept if old.symbols[name][1] != new.symbols[name][1]}
    # A digest covers the local functions that a symbol calls, so those are the likelier cause.
    callers = {n for n in changed if any(h in changed and h != n for h in new.symbols[n][3])}
    for name in sorted(changed - callers):
        yield f"{_title(name, new)} changed"
    for name in sorted(new.symbols.keys() - old.symbols.keys()):
        yield f"{_title(name, new)} is new in this unit"
    for name in sorted(old.symbols.keys() - new.symbols.keys()):
        yield f"{_title(name, old)} is no longer in this unit"
    for name in sorted(callers):
        yield f"{_title(name, new)} calls a local function that changed"


def _title(name: str, record: Record) -> str:
    kind, _, file, _ = record.symbols[name]
    return f"{kind} {short_name(name)} ({file})"
