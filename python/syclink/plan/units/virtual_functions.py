"""Renames symbols in images that have virtual functions, so that the runtime can link them.

The runtime links all the images of a process that name one set of virtual functions. That fails if
two define the same symbol, or if one is not SPIR-V.
"""

from collections.abc import Iterable

from syclink import summary
from syclink.cache.keys import key_of
from syclink.formats.symbol_names import is_reserved
from syclink.plan.binding.graph import CallGraph
from syclink.plan.model import Code, Unit
from syclink.plan.request import Request
from syclink.targets.target import SPIR64


def set_suffix(unit: Unit) -> str:
    """Return a suffix for a unit's sets of virtual functions, so that no image links with it."""
    return "" if unit.code.target == SPIR64 else _suffix(unit)


def with_own_names(unit: Unit, graph: CallGraph, roots: Iterable[int], request: Request) -> Code:
    """Return a SPIR-V unit's code, with renamed indirect functions and private constants."""
    nodes = graph.linked_with(graph.reached(roots)) & graph.kept
    functions = frozenset(graph.symbols[n].name for n in nodes if graph.symbols[n].indirect)
    if not functions:
        return unit.code
    suffix = _suffix(unit)
    also = functions & _prelinked_names(graph, request)
    private = frozenset(graph.symbols[n].name for n in nodes if _is_public_constant(graph, n))
    code = unit.code._replace(suffix=suffix, prelinked_virtuals=also, private=private)
    return code._replace(digest=key_of(code.digest, suffix, *sorted(also), *sorted(private)))


def _prelinked_names(graph: CallGraph, request: Request) -> set[str]:
    """Name the symbols that the link's prelinked images may define."""
    names: set[str] = set()
    for source in request.sources:
        if source.prelinked:
            if record := (source.prelinked.records or {}).get(graph.target):
                names.update(record.bindings)
            for module in (each for each in source.modules if each.target == graph.target):
                names.update(graph.facts.summary(module).symbols)
    return names


def _suffix(unit: Unit) -> str:
    return f"_{key_of(str(unit.code.target), *sorted(name for name, _ in unit.kernels))[:8]}"


def _is_public_constant(graph: CallGraph, node: int) -> bool:
    symbol = graph.symbols[node]
    if symbol.kind != summary.VARIABLE or symbol.linkage not in summary.GLOBAL:
        return False
    is_mutable = symbol.state or symbol.is_work_group or graph.device_global(node)
    return not (is_mutable or symbol.is_alias or is_reserved(symbol.name))
