"""Finds the faults that kernels and exports reach, and the call chain that leads to each."""

import itertools
from collections.abc import Iterable, Iterator

from syclink.formats.short_names import short_name
from syclink.plan.binding.exports import imports_of_libraries
from syclink.plan.binding.graph import MAYBE_BUILTIN, STATE, CallGraph
from syclink.plan.checks.subject import PlannedLink
from syclink.plan.findings import Finding, finding
from syclink.plan.request import OutputKind
from syclink.plan.showing.explain import Route, chain_to
from syclink.summary import FUNCTION, KERNEL
from syclink.toolchain.libraries.opencl_builtins import is_intel_extension


def unbound(link: PlannedLink) -> Iterator[Finding]:
    """Report the references that have no definition, or one that they cannot use."""
    for each in link.bound:
        yield from _findings_under(each.graph, each.roots) if each.graph.faults else ()


def _findings_under(graph: CallGraph, roots: Iterable[int]) -> list[Finding]:
    """Report each fault once, for the first root that reaches it, by a shortest route."""
    callers: dict[int, int | None] = {}
    findings: dict[tuple[str, str], Finding] = {}

    def walk(root: int, is_appending: bool) -> None:
        if root in callers:
            return
        callers[root], is_kernel = None, graph.symbols[root].kind == KERNEL
        for node in (queue := [root]):
            for child in graph.children(node):
                if child not in callers:
                    callers[child] = node
                    queue.append(child)
            for kind, subject, explain in graph.faults.get(node, ()):
                # Appearing in a module's list of its device globals does not count as a use.
                if (kind, subject) in findings or (is_appending and kind == STATE):
                    continue
                # The backend judges a kernel's calls in this link. Check exported functions now,
                # or a misspelt callee would fail only in a consumer's link.
                is_left_to_backend = is_kernel or is_intel_extension(subject)
                if kind != MAYBE_BUILTIN or not is_left_to_backend:
                    findings[kind, subject] = explain(_route(graph, chain_to(node, callers)))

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


def uncallable_exports(link: PlannedLink) -> Iterator[Finding]:
    """Report the visible functions of a shared library that no consumer can call."""
    for graph, exports in ((each.graph, each.exports) for each in link.bound if each.exports):
        for name, variable in exports.uncallable.items():
            module, symbol = graph.definition(exports.nodes[name])
            if symbol.kind == FUNCTION and name not in exports.hidden:
                yield finding(
                    "uncallable-export",
                    f"no consumer's kernel can call {short_name(name)} ({module.label})",
                    [module.label],
                    symbol=name,
                    why=f"it uses {short_name(variable)}, whose value is stored in an image",
                    fix="use a device_global without device_image_scope, or hide the function",
                )


def unprovided_imports(link: PlannedLink) -> Iterator[Finding]:
    """Report the functions that a library's kernels import, and that the program cannot supply."""
    request = link.request
    interfaces = [each.interface for each in request.libraries if each.interface]
    targets = sorted({t for each in interfaces for t, o in each.offers.items() if o.imports})
    for target in targets if request.output.kind is OutputKind.PROGRAM else ():
        provided = [each.runtime_exports for each in link.bound if each.target == target]
        others = (link.facts.image_exports(each).get(target, ()) for each in request.libraries)
        exported = [*provided, *others]
        for name, library in sorted(imports_of_libraries(request, target).items()):
            if not any(name in each for each in exported):
                yield finding(
                    "undefined-device-symbol",
                    f"{short_name(name)} has no device code for {target} that the runtime can link",
                    [library],
                    symbol=name,
                    needed_by=f"a kernel of {library}",
                    fix=f"define it here for {target}, with SYCL_EXTERNAL and without a use of a "
                    "device_global, or link its library with --shared-linking runtime",
                )
