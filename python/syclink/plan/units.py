"""Divides kernels, with what they reach, into units."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from syclink.formats import summary
from syclink.plan import grouping
from syclink.plan.graph import CallGraph
from syclink.plan.model import RUNTIME, Module, Request, Unit
from syclink.plan.slices import code_of

_FEWEST_MEMBERS_TO_GROUP = 9


class Kernels(NamedTuple):
    """One target's kernels."""

    graph: CallGraph
    nodes: Mapping[str, int]

    def among(self, names: Iterable[str]) -> list[int]:
        return [self.nodes[name] for name in names if name in self.nodes]


def unit_of(graph: CallGraph, roots: Sequence[int], split: str) -> Unit:
    """Make the unit that holds these kernels, variables or exports."""
    used = graph.reached(roots)
    nodes = graph.linked_with(used)
    starts = [graph.definition(root) for root in roots]
    homes = list(dict.fromkeys(module.label for module, _ in starts))
    calls = [graph.calls[node] for node in nodes & graph.calls.keys()]
    imports = tuple(sorted({call.symbol for call in calls if call.linking == RUNTIME}))
    if imports and split != "per_kernel":
        split = "off"  # or the compiler would turn calls within the program into imports too
    open_references = (node for node in nodes - graph.held if not graph.children(node))
    excused = {
        graph.symbols[node].name
        for node in open_references
        if node in graph.faults or graph.symbols[node].linkage == summary.OPTIONAL
    }
    return Unit(
        name=f"{graph.target}/{homes[0].rpartition('/')[2]}"
        + (f"+{len(homes) - 1}" if len(homes) > 1 else ""),
        code=code_of(graph, roots, nodes),
        kernels=tuple((s.name, module) for module, s in starts if s.kind == summary.KERNEL),
        split=split,
        seconds=grouping.START_SECONDS + _seconds(graph, roots, used),
        weight=_weight(graph, used),
        imports=imports,
        guards=tuple(sorted({call.guard for call in calls if call.guard})),
        state_owners=tuple(sorted({graph.modules[node] for node in used & graph.state})),
        may_lack=tuple(sorted(excused)),
    )


def _weight(graph: CallGraph, nodes: set[int]) -> int:
    return sum(graph.symbols[node].weight for node in nodes & graph.held)


def _seconds(graph: CallGraph, roots: Sequence[int], used: set[int]) -> float:
    homes = {graph.modules[root].serial for root in roots}
    return grouping.seconds(graph.target, len(homes), len(roots), _weight(graph, used))


def partition(targets: Sequence[Kernels], request: Request) -> list[list[str]]:
    """Make one part of each source's kernels, join parts that share state, and group them.

    Targets that are given together get the same parts.
    """
    homes: dict[str, Module] = {}
    for graph, nodes in reversed(targets):
        homes |= {name: graph.modules[node] for name, node in nodes.items()}
    archive_of = {module: s.archive for s in request.sources for module in s.modules}
    groupable = _groupable_archives(request) if request.group else set()
    pools: dict[tuple[str, tuple[bool, ...]], list[tuple[list[str], float]]] = {}
    result = []
    for part in _sharing_state(targets, homes, request.split == "per_kernel"):
        archives = {archive_of[homes[name]] for name in part}
        seconds = _cost_if_groupable(targets, part) if len(archives) == 1 else None
        if seconds is not None and archives <= groupable:
            built_for = tuple(part[0] in each.nodes for each in targets)
            pools.setdefault((archives.pop(), built_for), []).append((part, seconds))
        else:
            result.append(part)
    for pool in pools.values():
        labels = [p[0] if request.split == "per_kernel" else homes[p[0]].label for p, _ in pool]
        for group in grouping.stable_groups(labels, [seconds for _, seconds in pool]):
            result.append([name for index in group for name in pool[index][0]])
    return result


def _cost_if_groupable(targets: Sequence[Kernels], part: list[str]) -> float | None:
    """Estimate a part's time for its dearest target. None if it imports at run time."""
    costs = []
    for kernels in targets:
        graph, roots = kernels.graph, kernels.among(part)
        used = graph.reached(roots)
        if any(graph.calls[node].linking == RUNTIME for node in used & graph.calls.keys()):
            return None
        costs.append(_seconds(graph, roots, used))
    return max(costs)


def _groupable_archives(request: Request) -> set[str]:
    """Return the archives whose members may be grouped, and "" for plain objects.

    Unless all are taken, programs that take different members would each compile their own groups.
    """
    taken = Counter(source.archive for source in request.sources if source.taken)
    partial = {source.archive for source in request.sources if not source.taken}
    large = {archive for archive, count in taken.items() if count >= _FEWEST_MEMBERS_TO_GROUP}
    return (large - partial) | {""}


def _sharing_state(
    targets: Sequence[Kernels], homes: Mapping[str, Module], per_kernel: bool
) -> list[list[str]]:
    """Join the kernels that reach the same device state and, unless `per_kernel`, each source's."""
    leaders: dict[Hashable, Hashable] = {}

    def leader(item: Hashable) -> Hashable:
        while leaders.setdefault(item, item) != item:
            leaders[item] = leaders[leaders[item]]
            item = leaders[item]
        return item

    for number, (graph, nodes) in enumerate(targets):
        stateful = (
            graph.reaching(nodes.values(), graph.state.__contains__) if graph.state else set()
        )
        for node in stateful:
            for child in stateful.intersection(graph.children(node)):
                leaders[leader((number, node))] = leader((number, child))
        for name, node in nodes.items():
            leaders[leader(name)] = leader((number, node))
            if not per_kernel:
                leaders[leader(name)] = leader(graph.modules[node])
    parts: dict[Hashable, list[str]] = {}
    for name in sorted(homes, key=homes.__getitem__):
        parts.setdefault(leader(name), []).append(name)
    return list(parts.values())
