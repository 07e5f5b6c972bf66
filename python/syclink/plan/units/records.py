"""Records the bindings of prelinked kernels, which the final link compares with its own."""

from collections.abc import Sequence

from syclink import summary
from syclink.formats.stored.prelinked import Binding, Record
from syclink.plan.binding.graph import CallGraph
from syclink.summary import DeviceSymbol


def record_of(graph: CallGraph, roots: Sequence[int], one_image: Sequence[str]) -> Record:
    """Record a unit's kernels and bindings. Each `member` is a label until anchors are named."""
    used = graph.reached(roots)
    called = {child for node in used & graph.calls.keys() for child in graph.children(node)}
    # The final link may override these too.
    called |= {n for n in graph.interposable if graph.symbols[n].linkage not in summary.ODR}
    deep = graph.deep_digests(sorted(used & graph.kept))
    kernels, bindings = {}, {}
    for node in sorted(used):
        module, symbol = graph.definition(node)
        is_copy = module.serial in graph.copied_from
        if symbol.kind == summary.KERNEL:
            kernels[symbol.name] = graph.facts.summary(module).kernels[symbol.name]
        elif symbol.linkage in summary.LOCAL or (is_copy and node not in called):
            continue
        elif node in graph.kept:
            binding = binding_of(symbol, deep[node])
            bindings[symbol.name] = binding._replace(member=module.label, is_copy=is_copy)
        elif not graph.children(node):
            bindings.setdefault(symbol.name, Binding(is_copy=node in graph.calls))
    variables = set().union(*(graph.library_state.get(node, ()) for node in used))
    variables |= graph.visible_constants(used)
    needs = [each for each in one_image if each in variables or each == summary.VIRTUAL_FUNCTIONS]
    launched = (node for node in roots if graph.symbols[node].kind == summary.KERNEL)
    return Record(kernels, bindings, needs, graph.image_scope_users(launched))


def binding_of(symbol: DeviceSymbol, deep_digest: str = "") -> Binding:
    is_odr = symbol.linkage in (*summary.ODR, summary.BORROWED)
    is_inline = is_odr and symbol.strength == summary.WEAK_RANK
    return Binding(symbol.digest, deep_digest, symbol.strength, is_inline)
