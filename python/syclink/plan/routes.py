"""Finds the faults that kernels and exports reach, and the call chain that leads to each."""

import itertools
from collections.abc import Iterable

from syclink.formats.symbol_names import base_name
from syclink.plan.explain import Route, chain_to
from syclink.plan.findings import Finding
from syclink.plan.graph import FOR_BACKEND, CallGraph
from syclink.summary import KERNEL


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
                if subject in findings or (is_appending and subject[0] == "state"):
                    continue
                # An export meets a backend only in a consumer, which is too late for a mere typo.
                is_intels = base_name(subject[1]).startswith("intel_")
                is_compiled = graph.symbols[root].kind == KERNEL or is_intels
                if subject[0] != FOR_BACKEND or not is_compiled:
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
