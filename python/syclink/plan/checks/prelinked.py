"""Checks that a prelinked archive gives a link what the ordinary archive would.

Prelinking binds the kernels' calls without knowing the final link, and records its choices. The
final link binds the same symbols again, and stops if it would choose other code.
"""

from collections import Counter
from collections.abc import Iterator

from syclink import summary
from syclink.formats.short_names import short_name
from syclink.formats.stored.prelinked import Binding, Record
from syclink.plan.binding.graph import CallGraph
from syclink.plan.binding.libraries import Shared
from syclink.plan.binding.target import BoundTarget
from syclink.plan.checks.subject import PlannedLink
from syclink.plan.findings import Finding, finding
from syclink.plan.request import Definition, Request, Source
from syclink.plan.units.records import binding_of
from syclink.targets.target import DeviceTarget

_Members = list[tuple[Source, Record]]


def mismatches(link: PlannedLink) -> Iterator[Finding]:
    """Report where this link would give prelinked kernels other code, or other images."""
    for bound in link.bound:
        records = ((code.source, code.records.get(bound.target)) for code in link.request.linked)
        members = [(source, record or Record({}, {})) for source, record in records if source]
        if members:
            yield from _rebound(bound.graph, members, link.request)
            yield from _needing_one_image(bound, members, link.request.images.split)


def stale_kernels(link: PlannedLink) -> Iterator[Finding]:
    """Report the kernels of a separate device link that none of this link's objects has now."""
    for code in (each for each in link.request.linked if each.replaces and each.source):
        for target, record in code.records.items():
            modules = [each for each in link.chosen if each.target == target]
            for name, kernel in record.kernels.items():
                held = {m.label: link.facts.summary(m).kernels.get(name) for m in modules}
                digests = {each.digest: label for label, each in held.items() if each}
                if code.source and digests and kernel.digest not in digests:
                    owner, old = next(iter(digests.values())), Binding(kernel.digest)
                    yield _mismatch(name, target, code.source, owner, old)


def _rebound(graph: CallGraph, members: _Members, request: Request) -> Iterator[Finding]:
    """Report each recorded binding that this link would make differently."""
    source_of = {module: source for source in request.sources for module in source.modules}
    anchors = {source.prelinked.anchor for source, _ in members if source.prelinked}
    reported = set()
    for source, record in members:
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


def _needing_one_image(bound: BoundTarget, members: _Members, split: str) -> Iterator[Finding]:
    """Report each archive whose kernels would have to be in one image with others."""
    sharers = {"": set(bound.one_image_needs)}
    for source, record in members:
        shared = (n for n in record.one_image if split == "off" or n == summary.VIRTUAL_FUNCTIONS)
        sharers.setdefault(source.archive, set()).update(shared)
    counts = Counter(need for needs in sharers.values() for need in needs)
    for archive, needs in sharers.items():
        for need in sorted(need for need in needs if archive and counts[need] > 1):
            yield finding(
                "prelinked-mismatch",
                f"the {bound.target} kernels of {archive} cannot share {short_name(need)} "
                "with others",
                [archive],
                why="that takes one image, and the archive's images are already linked",
                fix="link the ordinary archive",
            )


def _is_same_member(recorded: Binding, source: Source, home: Source) -> bool:
    """Say whether a definition is in the member that prelinking took it from."""
    if not home.prelinked or not source.prelinked:
        return False
    if source.prelinked.records is None:
        return home.archive == source.archive
    return bool(recorded.member) and home.prelinked.anchor == recorded.member


def _is_same_code(graph: CallGraph, recorded: Binding, found: Definition, is_linked: bool) -> bool:
    """Say whether an object's definition equals the recorded one, or is weaker than it."""
    now = binding_of(found.symbol)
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
        (recorded.is_inline and binding_of(found.definition.symbol).is_inline)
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
