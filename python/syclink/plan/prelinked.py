"""Checks that a prelinked archive gives a link what the ordinary archive would.

Prelinking binds the kernels' calls without knowing the final link, and records its choices. The
final link binds the same symbols again, and stops if it would choose other code.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from syclink import summary
from syclink.formats.short_names import short_name
from syclink.formats.stored.prelinked import Binding, Record
from syclink.plan.device_globals import image_scope_users
from syclink.plan.findings import Finding, finding
from syclink.plan.graph import CallGraph
from syclink.plan.libraries import Shared
from syclink.plan.model import Definition, Request, Source
from syclink.targets.target import DeviceTarget


def record_of(graph: CallGraph, roots: Sequence[int], one_image: Sequence[str]) -> Record:
    """Record a unit's kernels and bindings. A binding's `member` is its module's label, for now."""
    used = graph.reached(roots)
    called = {child for node in used & graph.calls.keys() for child in graph.children(node)}
    deep = graph.deep_digests(sorted(used & graph.kept))
    kernels, bindings = {}, {}
    for node in sorted(used):
        module, symbol = definition = graph.definition(node)
        is_copy = module.serial in graph.copied_from
        if symbol.kind == summary.KERNEL:
            kernels[symbol.name] = graph.facts.summary(module).kernels[symbol.name]
        elif symbol.linkage in summary.LOCAL or (is_copy and node not in called):
            continue
        elif node in graph.kept:
            binding = _binding_of(definition, deep[node])
            bindings[symbol.name] = binding._replace(member=module.label, is_copy=is_copy)
        elif not graph.children(node):
            bindings.setdefault(symbol.name, Binding(is_copy=node in graph.calls))
    variables = set().union(*(graph.library_state.get(node, ()) for node in used))
    needs = [each for each in one_image if each in variables or each == summary.VIRTUAL_FUNCTIONS]
    launched = (node for node in roots if graph.symbols[node].kind == summary.KERNEL)
    return Record(kernels, bindings, needs, image_scope_users(graph, launched))


def _binding_of(definition: Definition, deep_digest: str = "") -> Binding:
    symbol = definition.symbol
    is_inline = (
        symbol.linkage in (*summary.ODR, summary.BORROWED) and symbol.strength == summary.WEAK_RANK
    )
    return Binding(symbol.digest, deep_digest, symbol.strength, is_inline)


def mismatches(graph: CallGraph, request: Request, one_image: Sequence[str]) -> Iterator[Finding]:
    """Report each prelinked binding that this link would make differently, for one target.

    `one_image` names what the link's own kernels would share with any others in their image.
    """
    source_of = {module: source for source in request.sources for module in source.modules}
    taken = [source for source in request.sources if source.taken and source.prelinked]
    anchors = {source.prelinked.anchor for source in taken if source.prelinked}
    sharers = {"": set(one_image)}
    reported = set()
    for source in taken:
        record = _record_for(graph, request, source)
        shared = (
            each
            for each in record.one_image
            if request.split == "off" or each == summary.VIRTUAL_FUNCTIONS
        )
        sharers.setdefault(source.archive, set()).update(shared)
        for name, recorded in record.bindings.items():
            found = graph.binder.bind(name)
            if found is None or (name, source.archive) in reported:
                continue
            if isinstance(found, Shared):
                owner = found.call.library.label
                is_same = recorded.member in anchors - {""} or _is_same_copy(graph, recorded, found)
            else:
                owner, home = found.module.label, source_of[found.module]
                is_same = _is_same_member(recorded, source, home) or _is_same_code(
                    graph, recorded, found, recorded.member in anchors
                )
            if not is_same:
                reported.add((name, source.archive))
                yield _mismatch(name, graph.target, source, owner, recorded)
    counts = Counter(need for needs in sharers.values() for need in needs)
    for archive, needs in sharers.items():
        for need in sorted(need for need in needs if archive and counts[need] > 1):
            yield finding(
                "prelinked-mismatch",
                f"the {graph.target} kernels of {archive} cannot share {need} with others",
                [archive],
                why="that takes one image, and the archive's images are already linked",
                fix="link the ordinary archive",
            )


def defined_names(graph: CallGraph, request: Request) -> set[str]:
    """Name the symbols that the link's prelinked images may define, for one target."""
    names: set[str] = set()
    for source in (each for each in request.sources if each.prelinked):
        names.update(_record_for(graph, request, source).bindings)
        for module in (each for each in source.modules if each.target == graph.target):
            names.update(graph.facts.summary(module).symbols)
    return names


def _record_for(graph: CallGraph, request: Request, source: Source) -> Record:
    """Return a member's record. Format version 1 has none, so assume that it used all functions."""
    if source.prelinked and source.prelinked.records is not None:
        return source.prelinked.records.get(graph.target) or Record({}, {})
    bindings = {}
    members = (each for each in request.sources if each.archive == source.archive and each.taken)
    for module in (
        m for each in members for m in each.modules if source.launches and m.target == graph.target
    ):
        for name, symbol in graph.facts.summary(module).symbols.items():
            if symbol.exported:
                bindings[name] = _binding_of(Definition(module, symbol))
    return Record({}, bindings)


def _is_same_member(recorded: Binding, source: Source, home: Source) -> bool:
    """Say whether a definition is in the member that prelinking took it from."""
    if not home.prelinked or not source.prelinked:
        return False
    if source.prelinked.records is None:
        return home.archive == source.archive
    return bool(recorded.member) and home.prelinked.anchor == recorded.member


def _is_same_code(graph: CallGraph, recorded: Binding, found: Definition, is_linked: bool) -> bool:
    """Say whether an object's definition is as good as the recorded one, or would lose to it."""
    now = _binding_of(found)
    if now.is_inline and recorded.is_inline:  # C++ makes all definitions of it equivalent
        return True
    if is_linked and recorded.member and now.strength < recorded.strength:
        return True
    if recorded.is_copy:
        return _deep_digest(graph, found) == recorded.deep_digest
    return now.digest == recorded.digest


def _is_same_copy(graph: CallGraph, recorded: Binding, found: Shared) -> bool:
    if not recorded.digest:
        return recorded.is_copy  # it was left to the SYCL runtime
    return found.definition is not None and (
        (recorded.is_inline and _binding_of(found.definition).is_inline)
        or _deep_digest(graph, found.definition) == recorded.deep_digest
    )


def _deep_digest(graph: CallGraph, definition: Definition) -> str:
    node = graph.node(definition.module, definition.symbol.name)
    return graph.deep_digests([node])[node]


def _mismatch(name: str, target: DeviceTarget, source: Source, owner: str, old: Binding) -> Finding:
    had = "other code for" if old.digest else "no definition of"
    return finding(
        "prelinked-mismatch",
        f"{source.label} was prelinked with {had} {short_name(name)}, for {target}",
        [source.label, owner],
        symbol=name,
        why=f"this link takes it from {owner}, but those kernels are already linked",
        fix="prelink the archive again if that library changed, or link the ordinary archive"
        if source.archive
        else "run its -fsycl-link step again, with the inputs of this link",
    )
