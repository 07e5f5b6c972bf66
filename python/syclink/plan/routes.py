"""Walks from kernels and exports to the faults that they reach, and says how each is reached."""

import itertools
from collections.abc import Iterable

from syclink.plan.explain import Route, chain_to
from syclink.plan.findings import Finding
from syclink.plan.graph import CallGraph


def findings_under(graph: CallGraph, roots: Iterable[int]) -> list[Finding]:
    """Report each fault once, for the first root that reaches it, by a shortest route."""
    callers: dict[int, int | None] = {}
    findings: dict[tuple[str, str], Finding] = {}

    def walk(root: int, is_pinned: bool) -> None:
        if root in callers:
            return
        callers[root] = None
        for node in (queue := [root]):
            for child in graph.children(node):
                if child not in callers:
                    callers[child] = node
                    queue.append(child)
            for subject, explain in graph.faults.get(node, ()):
                # A module's list of its device globals is no use of them.
                if subject not in findings and not (is_pinned and subject[0] == "state"):
                    findings[subject] = explain(_route(graph, chain_to(node, callers)))

    for root in roots:
        walk(root, is_pinned=False)
    while pinned := graph.pinned_with(set(callers)):
        for root in pinned:
            walk(root, is_pinned=True)
    return list(findings.values())


def _route(graph: CallGraph, nodes: tuple[int, ...]) -> Route:
    """Name the nodes of a path. A reference and its definition are one step."""
    steps = itertools.pairwise(nodes)
    names = (graph.symbols[node].name for caller, node in steps if caller in graph.held)
    return Route(graph.definition(nodes[0]), tuple(names))
