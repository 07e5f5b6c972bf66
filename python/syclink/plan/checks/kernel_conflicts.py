"""Finds different kernels that have one name, which the runtime would take for each other."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from syclink.formats.short_names import short_name
from syclink.formats.stored.kernel_print import KernelPrint
from syclink.formats.symbol_names import is_file_local, prefix_of_kernel
from syclink.plan.checks.private_names import PREFIX_FIX
from syclink.plan.checks.subject import PlannedLink
from syclink.plan.findings import ERROR, Finding, finding
from syclink.plan.request import LinkedCode
from syclink.summary.results import differ
from syclink.targets.target import DeviceTarget

_ONE_NAME = "the runtime finds a kernel by name alone, so both files launch the same body"


class Holder(NamedTuple):
    """One file's kernels for one target."""

    label: str
    target: DeviceTarget
    kernels: Mapping[str, KernelPrint]
    defines: Callable[[str], bool] = lambda _: True
    """Says whether the file may define a given function."""
    launched_types: Callable[[], frozenset[str]] = frozenset
    """Names the types of the function objects that the file's host code launches."""
    is_prelinked: bool = False
    exclusive_group: str | None = None
    """Files of one group, such as two builds of a library, are never loaded together."""


def holders_of(code: LinkedCode) -> Iterator[Holder]:
    for target, record in code.records.items():
        defines = partial(code.may_define, target)
        launched = code.read_launched_types
        yield Holder(code.label, target, record.kernels, defines, launched, bool(code.source))


def in_link(link: PlannedLink) -> Iterator[Finding]:
    """Report each kernel name that stands for different kernels in two of a link's inputs."""
    request, launched = link.request, link.facts.launched_types
    own = [
        Holder(module.label, module.target, known.kernels, known.defines, partial(launched, module))
        for module in link.chosen
        if not (known := link.facts.summary(module)).finished
    ]
    own += (each for code in request.linked if not code.is_shared for each in holders_of(code))
    if request.output.kind.records_bindings:
        members = {source.label for source in request.sources if source.archive}
        own = [each._replace(is_prelinked=True) if each.label in members else each for each in own]
    every = own + [each for code in request.linked if code.is_shared for each in holders_of(code)]
    yield from conflicts_among(every)
    for code in (each for each in request.linked if each.unrecorded_kernels):
        # Two shared libraries are not compared by name alone, since the link can change neither.
        yield from _by_name_alone(code, own if code.is_shared else every)


def _by_name_alone(code: LinkedCode, holders: Sequence[Holder]) -> Iterator[Finding]:
    """Report the kernels that have no fingerprint, and whose names other files have too."""
    labels = {name: each.label for each in reversed(holders) for name in each.kernels}
    for name in sorted(code.unrecorded_kernels & labels.keys()):
        if is_file_local(name):
            yield _file_local(name, labels[name], code.label)
        elif code.source:
            yield _not_checked(name, labels[name], code.label, code.label)


def _not_checked(name: str, one: str, other: str, old: str) -> Finding:
    return finding(
        "not-checked",
        f"kernel {short_name(name)} is in both {one} and {other}",
        [one, other],
        symbol=name,
        why=f"an earlier Syclink made {old}, and recorded too little to compare the two",
        fix=f"link or prelink {old} again",
    )


def conflicts_among(holders: Iterable[Holder]) -> list[Finding]:
    """Report each name that stands for different kernels in two of these holders."""
    by_name: dict[str, list[Holder]] = {}
    for holder in holders:
        for name in holder.kernels:
            by_name.setdefault(name, []).append(holder)
    findings: list[Finding] = []
    for name, found in by_name.items():
        # One file may hold two modules for a target, after `ld -r`.
        is_repeated = len({each.target for each in found}) < len(found)
        if is_repeated or any(each.label != found[0].label for each in found):
            conflicts = (_conflict(name, *pair) for pair in _pairs(name, found))
            worst = min(filter(None, conflicts), key=lambda e: e[0].severity != ERROR, default=[])
            findings += worst
    return findings


def _pairs(name: str, holders: list[Holder]) -> Iterator[tuple[Holder, Holder]]:
    """Pair the holders of one target. Files with no target in common are paired across targets."""
    targets: dict[str, set[DeviceTarget]] = {}
    for each in holders:
        targets.setdefault(each.label, set()).add(each.target)
    distinct: dict[object, Holder] = {}
    for each in holders:
        kernel = each.kernels[name]._replace(results=None)  # they follow from the digest
        key = kernel, each.target, frozenset(targets[each.label]), each.exclusive_group
        distinct.setdefault(key, each)
    for one, other in itertools.combinations(distinct.values(), 2):
        can_meet = one.exclusive_group is None or one.exclusive_group != other.exclusive_group
        is_apart = targets[one.label].isdisjoint(targets[other.label])
        if can_meet and (one.target == other.target or is_apart):
            yield one, other


def _conflict(name: str, one: Holder, other: Holder) -> list[Finding]:
    ours, theirs = one.kernels[name], other.kernels[name]
    if ours.digest == theirs.digest or (ours.nameless and ours.nameless == theirs.nameless):
        return []
    if is_file_local(name):
        return [_file_local(name, one.label, other.label)]
    has_same_types = one.target == other.target or (one.target.is_spir and other.target.is_spir)
    fix = "give each kernel a name of its own"
    if prefix_of_kernel(name):
        what, fix = "bodies", PREFIX_FIX
    elif _are_two(name, one, other):
        what = "bodies"
    elif has_same_types and _have_other_arguments(ours, theirs):
        what, fix = "arguments", f"{fix}, or compile both from one version, with the same macros"
    elif one.target == other.target and not (ours.is_comparable and theirs.is_comparable):
        old = other if ours.is_comparable else one
        is_inline = ours.is_inline or theirs.is_inline
        return [] if is_inline else [_not_checked(name, one.label, other.label, old.label)]
    else:
        return []
    message = f"kernel {short_name(name)} has different {what} in {one.label} and {other.label}"
    files, places = [one.label, other.label], {ours.place: None, theirs.place: None}
    details = {"defined_at": " and ".join(filter(None, places)), "why": _ONE_NAME}
    findings = [finding("kernel-name-conflict", message, files, name, **details, fix=fix)]
    if one.is_prelinked or other.is_prelinked:
        why = "once an archive is prelinked, the order of the link no longer chooses the body"
        fix = "give each kernel a name of its own, or link the ordinary archive"
        findings.append(finding("prelinked-mismatch", message, files, name, why=why, fix=fix))
    return findings


def _are_two(name: str, one: Holder, other: Holder) -> bool:
    """Say whether kernels whose code differs are shown to be two, and not one built in two ways."""
    ours, theirs = one.kernels[name], other.kernels[name]
    if ours.function_object and theirs.function_object:
        is_inline, is_one_source = ours.is_inline and theirs.is_inline, ours.source == theirs.source
        if ours.function_object != theirs.function_object or not (is_inline or is_one_source):
            return True
        if is_inline and is_one_source and ours.place == theirs.place:
            return False
    # The source may have other code for another target, and so may another compiler's headers.
    if one.target != other.target or ours.arguments[:1] != theirs.arguments[:1]:
        return False
    if ours.results is not None and theirs.results is not None:
        return differ(ours.results, theirs.results)
    if _share_no_function_object(one, other):
        return True
    is_ours, is_theirs = _has_own_call(ours, theirs, other), _has_own_call(theirs, ours, one)
    if is_ours == is_theirs:
        return is_ours
    calling, plain = (ours, theirs) if is_ours else (theirs, ours)
    return plain.results is not None and not calling.has_diagnostics


def _share_no_function_object(one: Holder, other: Holder) -> bool:
    """Say whether each file shows a function object for every kernel, and none is in both."""
    ours, theirs = one.launched_types(), other.launched_types()
    are_whole = len(ours) >= len(one.kernels) and len(theirs) >= len(other.kernels)
    return are_whole and ours.isdisjoint(theirs)


def _has_own_call(kernel: KernelPrint, other: KernelPrint, holder: Holder) -> bool:
    """Say whether a kernel calls a function that the other neither calls nor can have inlined."""
    return any(name not in other.calls and not holder.defines(name) for name in kernel.calls)


def _have_other_arguments(one: KernelPrint, other: KernelPrint) -> bool:
    ours, theirs = one.arguments, other.arguments
    if not ours or ours[:1] != theirs[:1]:  # compilers differ in how they take a functor apart
        return False
    pairs = zip(ours, theirs, strict=False)
    return len(ours) != len(theirs) or any(a and b and a != b for a, b in pairs)


def _file_local(name: str, one: str, other: str) -> Finding:
    return finding(
        "kernel-name-conflict",
        f"{one} and {other} each have a file-local kernel {short_name(name)}",
        [one, other],
        symbol=name,
        why=f"they are not shown to be the same code, and {_ONE_NAME}",
        fix="compile with `syclink compile`, which gives such kernels names of their own; if you "
        "do, rename the `static` function or unnamed namespace's type in one file",
    )
