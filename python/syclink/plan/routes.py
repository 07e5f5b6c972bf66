"""Finds the faults that kernels and exports reach, and the call chain that leads to each."""

import itertools
from collections.abc import Iterable

from syclink.plan.explain import Route, chain_to
from syclink.plan.findings import Finding
from syclink.plan.graph import CallGraph


def findings_under(graph: CallGraph, roots: Iterable[int]) -> list[Finding]:
    """Report each fault once, for the first root that reaches it, by a shortest route."""
    callers: dict[int, int | None] = {}
    findings: dict[tuple[str, str], Finding] = {}

    def walk(root: int, is_appending: bool) -> None:
        if root in callers:
            return
        callers[root] = None
        for node in (queue := [root]):
            for child in graph.children(node):
                if child not in callers:
                    callers[child] = node
                    queue.append(child)
            for subject, explain in graph.faults.get(node, ()):
                # Appearing in a module's list of its device globals does not count as a use.
                if subject not in findings and not (is_appending and subject[0] == "state"):
                    findings[subject] = explain(_route(graph, chain_to(node, callers)))

    for root in roots:
        walk(root, is_appending=False)
    while appending := graph.missing_appending(set(callers)):
        for root in appending:
            walk(root, is_appending=True)
    return list(findings.values())


def _route(graph: CallGraph, nodes: tuple[int, ...]) -> Route:
    """Convert a path of nodes to a route, counting a reference and its definition as one step."""
    steps = itertools.pairwise(nodes)
    names = (graph.symbols[node].name for caller, node in steps if caller in graph.kept)
    return Route(graph.definition(nodes[0]), tuple(names))
