"""Makes one unit from some roots of a call graph."""

from collections.abc import Sequence

from syclink import summary
from syclink.plan.binding.graph import MAYBE_BUILTIN, CallGraph
from syclink.plan.model import Unit
from syclink.plan.units import grouping
from syclink.plan.units.slices import code_of
from syclink.targets.target import DeviceTarget


def unit_of(graph: CallGraph, roots: Sequence[int], split: str) -> Unit:
    """Make the unit that holds these kernels, variables or exports."""
    used = graph.reached(roots)
    nodes = graph.linked_with(used)
    starts = [graph.definition(root) for root in roots]
    calls = [graph.calls[node] for node in nodes & graph.calls.keys()]
    imports = tuple(sorted(graph.imported(nodes)))
    if imports and split != "per_kernel":
        split = "off"  # otherwise the compiler makes calls within the program imports too
    open_references = (node for node in nodes - graph.kept if not graph.children(node))
    may_lack = {
        graph.symbols[node].name
        for node in open_references
        if graph.symbols[node].linkage == summary.OPTIONAL
        or any(fault.kind != MAYBE_BUILTIN for fault in graph.faults.get(node, ()))
    }
    builtins = {graph.symbols[node].name for node in nodes & graph.unknown_builtins}
    return Unit(
        name=unit_name(graph.target, list(dict.fromkeys(module.label for module, _ in starts))),
        code=code_of(graph, roots, nodes),
        kernels=tuple((s.name, module) for module, s in starts if s.kind == summary.KERNEL),
        split=split,
        seconds=grouping.START_SECONDS + build_seconds(graph, roots, used),
        weight=graph.weight(used),
        imports=imports,
        guards=tuple(sorted({call.guard for call in calls if call.guard})),
        state_owners=tuple(sorted({graph.modules[node] for node in used & graph.state})),
        may_lack=tuple(sorted(may_lack)),
        unknown_builtins=tuple(sorted(builtins)),
    )


def unit_name(target: DeviceTarget, files: Sequence[str]) -> str:
    more = f"+{len(files) - 1}" if len(files) > 1 else ""
    return f"{target}/{files[0].rpartition('/')[2]}{more}"


def build_seconds(graph: CallGraph, roots: Sequence[int], used: set[int]) -> float:
    """Estimate the backend's time for these roots, which reach the nodes in `used`."""
    sources = {graph.modules[root].serial for root in roots}
    return grouping.seconds(graph.target, len(sources), len(roots), graph.weight(used))
