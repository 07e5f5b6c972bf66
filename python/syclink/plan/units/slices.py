"""Describes the bitcode that some roots of a call graph need, with a digest for the cache."""

import itertools
from collections.abc import Collection

from syclink import summary
from syclink.cache.keys import key_of
from syclink.formats.symbol_names import shared_name, without_numbers
from syclink.plan.binding.graph import CallGraph
from syclink.plan.model import Code, Slice
from syclink.summary import DeviceSymbol

_LINKED_ON_DEMAND = frozenset((*summary.LOCAL, *summary.RETAINED))
_MERGED = summary.RETAINED[summary.INLINE]
"""llvm-link merges all the definitions that have this linkage."""


def code_of(graph: CallGraph, roots: Collection[int], nodes: set[int]) -> Code:
    """Slice the modules so that each symbol has one definition, the one that it is bound to.

    `nodes` must be everything that is linked with the roots.
    """
    references = nodes - graph.kept
    named_from_outside = set(roots).union(*map(graph.children, references))
    merged = _merged_variables(graph, nodes & graph.kept)
    overrides = references & graph.interposable.keys()
    slices, digests = [], {}
    for module, group in itertools.groupby(sorted(nodes), graph.modules.__getitem__):
        is_copy, members = module.serial in graph.copied_from, list(group)
        keep = {
            graph.symbols[node].name: _linkage(graph, node, node in named_from_outside, is_copy)
            for node in members
            if node in graph.kept and graph.symbols[node].linkage not in summary.LOCAL
        }
        names = {graph.symbols[node].name: merged[node] for node in members if node in merged}
        keep |= dict.fromkeys(names, _MERGED)
        renamed = {old: new for old, new in names.items() if old != new}
        overridden = (graph.symbols[n] for n in members if n in overrides)
        dropped = [each.name for each in overridden if each.linkage in summary.LOCAL]
        slices.append(Slice(module, keep, renamed, (*graph.dropped(module), *dropped)))
        context = graph.facts.summary(module).context
        digests[module] = key_of(str(is_copy), context, *_description(graph, members, keep))
    slices.sort(key=lambda each: each.module)
    own = tuple(each for each in slices if each.module.serial not in graph.copied_from)
    copied = tuple(each for each in slices if each.module.serial in graph.copied_from)
    fallbacks = sorted({graph.symbols[node].name for node in references & graph.fallbacks})
    parts = [digests[each.module] for each in (*own, *copied)]
    digest = key_of(str(graph.target), *fallbacks, *parts, *_order_of_sources(graph, nodes))
    shared = frozenset(name for node, name in merged.items() if _is_mutable(graph.symbols[node]))
    constants = frozenset(merged.values()) - shared
    digest = key_of(digest, *sorted(merged.values()))
    return Code(graph.target, own, copied, tuple(fallbacks), digest, shared, constants)


def _is_mutable(symbol: DeviceSymbol) -> bool:
    return bool(symbol.state) or symbol.is_work_group


def _merged_variables(graph: CallGraph, kept: set[int]) -> dict[int, str]:
    """Map each copied variable that must merge with other definitions to the name that they share.

    A constant that another file defines differently stays the library's own, as its callees do.
    """
    variables = [n for n in kept if graph.symbols[n].kind == summary.VARIABLE]
    digests: dict[str, set[str]] = {}
    for symbol in (graph.symbols[n] for n in variables):
        if symbol.linkage in summary.GLOBAL:
            digests.setdefault(symbol.name, set()).add(symbol.digest)
    merged = {}
    for node in (n for n in variables if graph.modules[n].serial in graph.copied_from):
        symbol = graph.symbols[node]
        if node in graph.copied_state and (known := graph.device_global(node)):
            # A static one may arrive through several libraries, and only its ID shows that.
            is_static = symbol.linkage in summary.LOCAL
            merged[node] = shared_name(known.unique_id) if is_static else symbol.name
        elif graph.is_named_elsewhere(node) and (
            symbol.is_work_group or len(digests[symbol.name]) == 1
        ):
            merged[node] = symbol.name
    return merged


def _order_of_sources(graph: CallGraph, nodes: set[int]) -> list[str]:
    """List symbols by source file, since paths decide the order of images but are in no digest."""
    by_source: dict[str, list[str]] = {}
    for node in nodes:
        if source := graph.symbols[node].source:
            by_source.setdefault(source, []).append(graph.symbols[node].name)
    return [" ".join(sorted(by_source[source])) for source in sorted(by_source)]


def _linkage(graph: CallGraph, node: int, is_named_from_outside: bool, is_copy: bool) -> str:
    linkage = graph.symbols[node].linkage
    if is_named_from_outside:
        return summary.RETAINED.get(linkage, "")
    if is_copy:
        return summary.INTERNAL
    return summary.INLINE if linkage == summary.BORROWED else ""


def _description(graph: CallGraph, nodes: list[int], keep: dict[str, str]) -> list[str]:
    """List everything about a module's slice that can affect the unit's images.

    LLVM links most functions in order of first use. Other symbols keep their order in the module.
    """
    parts, order = [], []
    for node in nodes:
        symbol = graph.symbols[node]
        linkage = keep.get(symbol.name) or symbol.linkage
        name = without_numbers(symbol.name) if symbol.linkage in summary.LOCAL else symbol.name
        is_kept = node in graph.kept
        parts.append(f"{name} {symbol.digest} {symbol.spelling} {linkage if is_kept else ''}")
        if symbol.kind == summary.VARIABLE or (is_kept and linkage not in _LINKED_ON_DEMAND):
            order.append(parts[-1])
    return sorted(parts) + order
