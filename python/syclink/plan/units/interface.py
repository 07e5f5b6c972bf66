"""Describes what an output offers to later links: its device interface, or its kernel record."""

from collections.abc import Sequence

from syclink.cache.keys import key_of
from syclink.formats.stored.interface import Offer, guard_symbol, library_name
from syclink.plan.binding.exports import Exports
from syclink.plan.binding.target import BoundTarget
from syclink.plan.model import Export, Unit
from syclink.plan.request import Request
from syclink.plan.units.slices import code_of
from syclink.plan.units.unit import unit_of
from syclink.targets.target import DeviceTarget


def kernel_record_of(bound: Sequence[BoundTarget], request: Request) -> dict[DeviceTarget, Offer]:
    """Describe each target's kernels, unless a device interface does."""
    return {} if request.exports else {each.target: _kernels(each, request) for each in bound}


def exports_of(bound: Sequence[BoundTarget], request: Request) -> dict[DeviceTarget, Export]:
    """Describe a shared library's device interface, for each target that has anything to say."""
    found = {each.target: _export(each, each.exports, request) for each in bound if each.exports}
    return {t: e for t, e in found.items() if e.code or e.offer.kernels or e.offer.prefixes}


def _kernels(bound: BoundTarget, request: Request) -> Offer:
    summaries = map(bound.graph.facts.summary, reversed((*bound.modules, *bound.finished)))
    # Of two kernels with one name, the first is linked.
    kernels = {name: kernel for each in summaries for name, kernel in each.kernels.items()}
    # A separate link may have built its kernels for other targets only.
    built = (code.replaces for code in request.linked if bound.target in code.made_for)
    for name in request.replaced_kernels().difference(*built):
        kernels.pop(name, None)
    users = dict(bound.image_scope)
    for record in bound.finished.values():
        users.update(record.image_scope)
    facts = bound.graph.facts
    prefixes = {
        prefix: facts.object_digest(module)
        for module in (*bound.modules, *bound.finished)
        for prefix in sorted(facts.summary(module).prefixes)
    }
    return Offer({}, kernels, False, prefixes=prefixes, image_scope=users)


def _export(bound: BoundTarget, exports: Exports, request: Request) -> Export:
    graph, roots = bound.graph, list(exports.nodes.values())
    guards = dict.fromkeys(exports.nodes, "")
    if request.sharing.guards:
        digests = graph.deep_digests(roots)
        library = library_name(request.output.soname, request.output.label)
        for name, node in exports.nodes.items():
            guards[name] = guard_symbol(name, key_of(str(bound.target), digests[node]), library)
    linked = graph.linked_with(roots)
    launched = graph.reached(bound.kernels.values()) if graph.imports else set()
    copies = ((graph.device_global(node), owner) for node, owner in bound.copy_owners.items())
    offer = _kernels(bound, request)._replace(
        exports=guards,
        runtime=exports.at_run_time,
        hidden=exports.hidden,
        owners={known.unique_id: owner for known, owner in copies if known},
        uncallable=exports.uncallable,
        interposable=frozenset(graph.symbols[n].name for n in linked & graph.interposable.keys()),
        imports=frozenset(graph.symbols[n].name for n in launched & graph.imports),
    )
    return Export(offer, code_of(graph, roots, linked) if roots else None)


def runtime_exports_unit(bound: BoundTarget) -> Unit | None:
    """Return the unit that exports functions for run-time linking, if that is in use."""
    graph, functions = bound.graph, bound.runtime_exports
    if not functions:
        return None
    unit = unit_of(graph, list(functions.values()), "off")
    return unit._replace(name=f"{bound.target}/exports", exports=tuple(sorted(functions)))
