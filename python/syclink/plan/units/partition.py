"""Decides which kernels are built together."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from syclink.formats.symbol_names import is_service_kernel, wrapped_kernels
from syclink.plan.binding.target import BoundTarget
from syclink.plan.request import Module, Request
from syclink.plan.units import grouping
from syclink.plan.units.options import UnitOptions
from syclink.plan.units.unit import build_seconds
from syclink.summary import LOCAL

_FEWEST_MEMBERS_TO_GROUP = 9

Cluster = list[str]
"""Kernels that reach the same device state or see the same address, and so must be in one unit."""


class Part(NamedTuple):
    """The kernels of one unit, by name."""

    kernels: list[str]
    is_piece: bool = False


def partition(targets: Sequence[BoundTarget], options: UnitOptions, request: Request) -> list[Part]:
    """Divide kernels, by name, into the parts that become units, identically for all targets.

    A part starts as one source's kernels, plus any that share device state with them. Parts that
    are slow to build are then split, and quick ones are grouped.
    """
    split, compresses = request.images.split, request.images.compresses
    if split == "off" or any(each.unsplittable for each in targets):
        return [Part(list(dict.fromkeys(name for each in targets for name in each.kernels)))]
    origins: dict[str, Module] = {}
    for each in reversed(targets):
        origins |= {name: each.graph.modules[node] for name, node in each.kernels.items()}
    options_of = {name: options.of(module) for name, module in origins.items()}
    archive_of = {module.serial: s.archive for s in request.sources for module in s.modules}
    limits = _grouping_limits(request)
    pools: dict[Hashable, list[tuple[list[str], float]]] = {}
    result: list[Part] = []
    sharing = _sharing_state(targets, origins, split == "per_kernel")
    for clusters in (each for whole in sharing for each in _by_options(targets, whole, options_of)):
        part = [name for cluster in clusters for name in cluster]
        seconds, imports = _cost(targets, part)
        archive, *others = {archive_of[origins[name].serial] for name in part}
        # Every program that takes a member takes all its kernels, so those can always be grouped.
        sources = tuple({origins[name].label for name in part}) if split == "per_kernel" else ()
        is_quick = seconds <= limits.get(archive, 0)
        scope = (archive,) if is_quick else sources if len(sources) == 1 else ()
        may_cut = split == "auto" and not imports
        if may_cut and (pieces := _pieces(targets, clusters, compresses)):
            result += (Part(piece, is_piece=True) for piece in pieces)
        elif not imports and not others and scope:
            built_for = tuple(part[0] in each.kernels for each in targets)
            pool_key = scope, built_for, frozenset(map(options_of.get, part))
            pools.setdefault(pool_key, []).append((part, seconds))
        else:
            result.append(Part(part))
    for pool in pools.values():
        labels = [p[0] if split == "per_kernel" else origins[p[0]].label for p, _ in pool]
        for group in grouping.stable_groups(labels, [seconds for _, seconds in pool]):
            result.append(Part([name for index in group for name in pool[index][0]]))
    return result


def _by_options(
    targets: Sequence[BoundTarget], clusters: list[Cluster], options_of: Mapping[str, Hashable]
) -> list[list[Cluster]]:
    """Divide a part by its kernels' backend options, if images can share all of its state."""
    groups: dict[Hashable, dict[int, Cluster]] = {}
    for index, cluster in enumerate(clusters):
        for name in cluster:
            groups.setdefault(options_of[name], {}).setdefault(index, []).append(name)
    for target in targets if len(groups) > 1 else ():
        graph, seen = target.graph, set[int]()
        for group in groups.values():
            used = graph.reached(target.nodes_of(name for each in group.values() for name in each))
            if not all(map(graph.is_shareable, used & seen)):
                return [clusters]
            seen |= used & graph.state
    return [list(group.values()) for group in groups.values()]


def _cost(targets: Sequence[BoundTarget], part: list[str]) -> tuple[float, bool]:
    """Estimate a part's time for its slowest target, and say whether it imports at run time."""
    costs, imports = [], False
    for target in targets:
        graph, roots = target.graph, target.nodes_of(part)
        used = graph.reached(roots)
        imports |= bool(graph.imported(used))
        costs.append(build_seconds(graph, roots, used))
    return max(costs), imports


def _pieces(
    targets: Sequence[BoundTarget], clusters: list[Cluster], compresses: bool
) -> list[list[str]] | None:
    """Split a slow part into pieces, keeping each cluster whole. None means no split."""

    def names(indexes: list[int]) -> list[str]:
        return [name for index in indexes for name in clusters[index]]

    def size(indexes: list[int]) -> tuple[int, int]:
        starts = [(each.graph, each.nodes_of(names(indexes))) for each in targets]
        sizes = ((len(roots), graph.weight(graph.reached(roots))) for graph, roots in starts)
        return max(sizes, key=lambda each: grouping.piece_seconds(target, *each))

    target = targets[0].target
    if len(clusters) == 1 or not grouping.is_too_large(target, *size([*range(len(clusters))])):
        return None
    if any(is_service_kernel(name) for cluster in clusters for name in cluster):
        return None
    # A kernel and its wrapper change together, and the runtime may launch either one.
    wrapped = wrapped_kernels(name for cluster in clusters for name in cluster)
    labels = [min(wrapped.get(name, name) for name in cluster) for cluster in clusters]
    if compresses:
        # Variants of one template compress well together, and tend to be equally long.
        graph, lengths = targets[0].graph, Counter[str]()
        for label, cluster in zip(labels, clusters, strict=True):
            lengths[label] += graph.weight(graph.reached(targets[0].nodes_of(cluster)))
        labels = [str(lengths[label]) for label in labels]
    pieces = grouping.stable_pieces(labels, size, target, compresses)
    return list(map(names, pieces)) if len(pieces) > 1 else None


def _grouping_limits(request: Request) -> dict[str, float]:
    """Map each archive to the highest cost of a member that may be grouped. "" is plain objects.

    Programs that take different members would form different groups, and could not share them. So
    unless all are taken, a member is grouped only if it costs less than starting a unit does.
    """
    if request.output.kind.records_bindings:  # a program must be able to take one member alone
        return {"": math.inf}
    taken = Counter(source.archive for source in request.sources if source.taken)
    partial = {source.archive for source in request.sources if not source.taken}
    limits = {
        archive: grouping.START_SECONDS if archive in partial else math.inf
        for archive, count in taken.items()
        if count >= _FEWEST_MEMBERS_TO_GROUP
    }
    return limits | {"": math.inf}


def _sharing_state(
    targets: Sequence[BoundTarget], origins: Mapping[str, Module], per_kernel: bool
) -> list[list[Cluster]]:
    """Cluster the kernels that reach the same device state, and list each source's clusters.

    Sources that share a cluster count as one. With `per_kernel`, each cluster is listed separately.
    """
    leaders: dict[Hashable, Hashable] = {}  # a union-find forest

    def leader(item: Hashable) -> Hashable:
        while leaders.setdefault(item, item) != item:
            leaders[item] = leaders[leaders[item]]
            item = leaders[item]
        return item

    for number, target in enumerate(targets):
        graph, nodes = target.graph, target.kernels
        stateful = graph.reaching(nodes.values() if graph.state else (), graph.state.__contains__)
        for node in stateful:
            for child in stateful.intersection(graph.children(node)):
                leaders[leader((number, node))] = leader((number, child))
        for name, node in nodes.items():
            if node in stateful:
                leaders[leader(name)] = leader((number, node))
    # Each image has its own copy of a device library's variable and of a constant, and the compiler
    # makes an image of each source. So kernels share those if they are from the same source.
    for number, target in enumerate(() if per_kernel else targets):
        for variable, users in target.library_state_users.items():
            for name in users:
                leaders[leader(name)] = leader((variable, target.source_of(name)))
        for one, other in _sharing_addresses(target):
            leaders[leader(one if isinstance(one, str) else (number, one))] = leader(
                (number, other)
            )
    clusters: dict[Hashable, Cluster] = {}
    for name in sorted(origins, key=origins.__getitem__):
        clusters.setdefault(leader(name), []).append(name)
    for target in () if per_kernel else targets:
        for name, node in target.kernels.items():
            leaders[leader(name)] = leader(target.graph.modules[node])
    parts: dict[Hashable, list[Cluster]] = {}
    for cluster in clusters.values():
        parts.setdefault(leader(cluster[0]), []).append(cluster)
    return list(parts.values())


def _sharing_addresses(target: BoundTarget) -> Iterator[tuple[Hashable, Hashable]]:
    """Yield pairs that join the kernels of a source which can see the address of one constant.

    The pairs lead from a kernel's name, through the functions that it calls, to the constant.
    """
    graph = target.graph
    exposing = graph.reaching(
        target.kernels.values() if graph.exposed else (), graph.exposed.__contains__
    )
    seen = set()
    for name, root in target.kernels.items():
        source, queue = target.source_of(name), [root] if root in exposing else []
        yield from ((name, (source, root)) for _ in queue[:1])
        for node in queue:
            for constant in graph.exposed.get(node, ()):
                symbol = graph.symbols[constant]
                yield (source, node), (source, constant if symbol.linkage in LOCAL else symbol.name)
            for child in exposing.intersection(graph.children(node)):
                yield (source, node), (source, child)
                if (source, child) not in seen:
                    seen.add((source, child))
                    queue.append(child)
