"""Divides kernels, with the code that they reach, into units."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from syclink import summary
from syclink.formats.symbol_names import is_service_kernel, wrapped_kernel
from syclink.linkline.options import RUNTIME
from syclink.plan import grouping
from syclink.plan.backend_options import Options, UnitOptions
from syclink.plan.graph import FOR_BACKEND, CallGraph
from syclink.plan.model import Module, Request, Unit
from syclink.plan.slices import code_of

_FEWEST_MEMBERS_TO_GROUP = 9


class Kernels(NamedTuple):
    """One target's kernels, as a map from name to node in its call graph."""

    graph: CallGraph
    nodes: Mapping[str, int]
    options: UnitOptions

    def among(self, names: Iterable[str]) -> list[int]:
        return [self.nodes[name] for name in names if name in self.nodes]

    def using_library_state(self) -> dict[str, list[str]]:
        """Map each variable of the device libraries to the kernels that reach it."""
        users, state = {}, self.graph.library_state
        for variable in sorted(set().union(*state.values())):
            goals = {node for node, variables in state.items() if variable in variables}
            reaching = self.graph.reaching(self.nodes.values(), goals.__contains__)
            users[variable] = [name for name, node in self.nodes.items() if node in reaching]
        return users

    def source_of(self, name: str) -> str:
        """Return the file by which the compiler chooses a kernel's image."""
        return self.graph.symbols[self.nodes[name]].source


def unit_of(graph: CallGraph, roots: Sequence[int], split: str) -> Unit:
    """Make the unit that holds these kernels, variables or exports."""
    used = graph.reached(roots)
    nodes = graph.linked_with(used)
    starts = [graph.definition(root) for root in roots]
    origins = list(dict.fromkeys(module.label for module, _ in starts))
    calls = [graph.calls[node] for node in nodes & graph.calls.keys()]
    imports = tuple(sorted({call.symbol for call in calls if call.linking == RUNTIME}))
    if imports and split != "per_kernel":
        split = "off"  # otherwise the compiler makes calls within the program imports too
    open_references = (node for node in nodes - graph.kept if not graph.children(node))
    may_lack = {
        graph.symbols[node].name
        for node in open_references
        if graph.symbols[node].linkage == summary.OPTIONAL
        or any(f.subject[0] != FOR_BACKEND for f in graph.faults.get(node, ()))
    }
    return Unit(
        name=f"{graph.target}/{origins[0].rpartition('/')[2]}"
        + (f"+{len(origins) - 1}" if len(origins) > 1 else ""),
        code=code_of(graph, roots, nodes),
        kernels=tuple((s.name, module) for module, s in starts if s.kind == summary.KERNEL),
        split=split,
        seconds=grouping.START_SECONDS + _seconds(graph, roots, used),
        weight=_weight(graph, used),
        imports=imports,
        guards=tuple(sorted({call.guard for call in calls if call.guard})),
        state_owners=tuple(sorted({graph.modules[node] for node in used & graph.state})),
        may_lack=tuple(sorted(may_lack)),
        unknown_builtins=tuple(
            sorted({graph.symbols[n].name for n in nodes & graph.unknown_builtins})
        ),
    )


def _weight(graph: CallGraph, nodes: set[int]) -> int:
    return sum(graph.symbols[node].weight for node in nodes & graph.kept)


def _seconds(graph: CallGraph, roots: Sequence[int], used: set[int]) -> float:
    origins = {graph.modules[root].serial for root in roots}
    return grouping.seconds(graph.target, len(origins), len(roots), _weight(graph, used))


class Part(NamedTuple):
    """The kernels of one unit, by name."""

    kernels: list[str]
    is_piece: bool = False


def partition(targets: Sequence[Kernels], request: Request) -> list[Part]:
    """Divide kernels, by name, into the parts that become units, identically for all targets.

    A part starts as one source's kernels, plus any that share device state with them. Parts that
    are slow to build are then split, and quick ones are grouped.
    """
    origins: dict[str, Module] = {}
    for graph, nodes, _ in reversed(targets):
        origins |= {name: graph.modules[node] for name, node in nodes.items()}
    archive_of = {module.serial: s.archive for s in request.sources for module in s.modules}
    # In a prelinked archive, a program must be able to take one member's kernels alone.
    limits = {"": math.inf} if request.prelinking else _grouping_limits(request)
    pools: dict[Hashable, list[tuple[list[str], float]]] = {}
    result: list[Part] = []
    sharing = _sharing_state(targets, origins, request.split == "per_kernel")
    for clusters in (each for whole in sharing for each in _by_options(targets, whole, origins)):
        part = [name for cluster in clusters for name in cluster]
        seconds, imports = _cost(targets, part)
        archive, *others = {archive_of[origins[name].serial] for name in part}
        if (
            request.split == "auto"
            and not imports
            and (pieces := _pieces(targets, clusters, seconds, request.compresses))
        ):
            result += (Part(piece, is_piece=True) for piece in pieces)
        elif not imports and not others and seconds <= limits.get(archive, 0):
            built_for = tuple(part[0] in each.nodes for each in targets)
            options = frozenset(targets[0].options.of(origins[name]) for name in part)
            pools.setdefault((archive, built_for, options), []).append((part, seconds))
        else:
            result.append(Part(part))
    for pool in pools.values():
        labels = [p[0] if request.split == "per_kernel" else origins[p[0]].label for p, _ in pool]
        for group in grouping.stable_groups(labels, [seconds for _, seconds in pool]):
            result.append(Part([name for index in group for name in pool[index][0]]))
    return result


def _by_options(
    targets: Sequence[Kernels], clusters: list[list[str]], origins: Mapping[str, Module]
) -> list[list[list[str]]]:
    """Divide a part by its kernels' backend options, if images can share all of its state."""
    groups: dict[Options, dict[int, list[str]]] = {}
    for index, cluster in enumerate(clusters):
        for name in cluster:
            group = groups.setdefault(targets[0].options.of(origins[name]), {})
            group.setdefault(index, []).append(name)
    for kernels in targets if len(groups) > 1 else ():
        graph, seen = kernels.graph, set[int]()
        for group in groups.values():
            used = graph.reached(kernels.among(name for each in group.values() for name in each))
            if not all(map(graph.is_shareable, used & seen)):
                return [clusters]
            seen |= used & graph.state
    return [list(group.values()) for group in groups.values()]


def _cost(targets: Sequence[Kernels], part: list[str]) -> tuple[float, bool]:
    """Estimate a part's time for its slowest target, and say whether it imports at run time."""
    costs, imports = [], False
    for kernels in targets:
        graph, roots = kernels.graph, kernels.among(part)
        used = graph.reached(roots)
        imports |= any(graph.calls[node].linking == RUNTIME for node in graph.calls.keys() & used)
        costs.append(_seconds(graph, roots, used))
    return max(costs), imports


def _pieces(
    targets: Sequence[Kernels], clusters: list[list[str]], seconds: float, compresses: bool
) -> list[list[str]] | None:
    """Split a slow part into pieces, keeping each cluster whole. None means no split."""
    largest = grouping.largest_piece(targets[0].graph.target)
    if seconds <= largest or any(is_service_kernel(n) for each in clusters for n in each):
        return None

    def names(indexes: list[int]) -> list[str]:
        return [name for index in indexes for name in clusters[index]]

    def work(indexes: list[int]) -> float:
        starts = [(each.graph, each.among(names(indexes))) for each in targets]
        return max(
            grouping.seconds(graph.target, 0, len(roots), _weight(graph, graph.reached(roots)))
            for graph, roots in starts
        )

    # A kernel and its wrapper change together, and the runtime may launch either one.
    labels = [wrapped_kernel(min(cluster)) for cluster in clusters]
    if compresses:
        # Variants of one template compress well together, and tend to be equally long.
        graph, lengths = targets[0].graph, Counter[str]()
        for label, cluster in zip(labels, clusters, strict=True):
            lengths[label] += _weight(graph, graph.reached(targets[0].among(cluster)))
        labels = [str(lengths[label]) for label in labels]
    pieces = grouping.stable_pieces(labels, work, largest, compresses)
    return list(map(names, pieces)) if len(pieces) > 1 else None


def _grouping_limits(request: Request) -> dict[str, float]:
    """Map each archive to the highest cost of a member that may be grouped. "" is plain objects.

    Programs that take different members would form different groups, and could not share them. So
    unless all are taken, a member is grouped only if it costs less than starting a unit does.
    """
    taken = Counter(source.archive for source in request.sources if source.taken)
    partial = {source.archive for source in request.sources if not source.taken}
    limits = {
        archive: grouping.START_SECONDS if archive in partial else math.inf
        for archive, count in taken.items()
        if count >= _FEWEST_MEMBERS_TO_GROUP
    }
    return limits | {"": math.inf}


def _sharing_state(
    targets: Sequence[Kernels], origins: Mapping[str, Module], per_kernel: bool
) -> list[list[list[str]]]:
    """Cluster the kernels that reach the same device state, and list each source's clusters.

    Sources that share a cluster count as one. With `per_kernel`, each cluster is listed separately.
    """
    leaders: dict[Hashable, Hashable] = {}

    def leader(item: Hashable) -> Hashable:
        while leaders.setdefault(item, item) != item:
            leaders[item] = leaders[leaders[item]]
            item = leaders[item]
        return item

    for number, (graph, nodes, _) in enumerate(targets):
        stateful = (
            graph.reaching(nodes.values(), graph.state.__contains__) if graph.state else set()
        )
        for node in stateful:
            for child in stateful.intersection(graph.children(node)):
                leaders[leader((number, node))] = leader((number, child))
        for name, node in nodes.items():
            if node in stateful:
                leaders[leader(name)] = leader((number, node))
    # Each image has its own copy of a device library's variable, and the compiler makes an image of
    # each source. So kernels share such a variable if they are from the same source.
    for kernels in () if per_kernel else targets:
        for variable, users in kernels.using_library_state().items():
            for name in users:
                leaders[leader(name)] = leader((variable, kernels.source_of(name)))
    clusters: dict[Hashable, list[str]] = {}
    for name in sorted(origins, key=origins.__getitem__):
        clusters.setdefault(leader(name), []).append(name)
    for graph, nodes, _ in () if per_kernel else targets:
        for name, node in nodes.items():
            leaders[leader(name)] = leader(graph.modules[node])
    parts: dict[Hashable, list[list[str]]] = {}
    for cluster in clusters.values():
        parts.setdefault(leader(cluster[0]), []).append(cluster)
    return list(parts.values())
