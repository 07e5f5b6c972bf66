"""Finds device globals that would be doubled, or that the runtime would take for each other."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from syclink import summary
from syclink.errors import some_of
from syclink.formats.source_names import variable_name
from syclink.formats.stored.interface import Users
from syclink.plan.binding.libraries import is_hidden_in_bitcode
from syclink.plan.binding.target import VISIBLE, BoundTarget
from syclink.plan.checks.subject import PlannedLink
from syclink.plan.findings import Finding, finding
from syclink.plan.request import Definition
from syclink.targets.compat import best_for
from syclink.targets.target import DeviceTarget


class Storage(NamedTuple):
    """Images that have their own copy of each of these image-scope variables."""

    label: str
    target: DeviceTarget
    users: Users


def doubled_in_link(link: PlannedLink) -> Iterator[Finding]:
    """Report the image-scope variables that a link's units and other inputs would double."""
    storages = []
    for bound in link.bound:  # all the users of a variable are in one unit
        for unique_id, users in bound.image_scope.items():
            first = min(bound.graph.modules[node] for node in bound.nodes_of(users))
            storages.append(Storage(first.label, bound.target, {unique_id: users}))
    for code in link.request.linked:
        label = (code.source and code.source.archive) or code.label  # members share their images
        storages += (Storage(label, t, each.image_scope) for t, each in code.records.items())
    ids = {unique_id for each in storages for unique_id in each.users}
    for code in link.request.linked if ids else ():
        storages += (Storage(code.label, *pair) for pair in code.read_image_scope(ids).items())
    return doubled(storages)


def doubled(storages: Sequence[Storage]) -> Iterator[Finding]:
    """Report each image-scope variable whose users would not all get the same image."""
    holders: dict[str, list[Storage]] = {}
    for each in storages:
        for unique_id in each.users:
            holders.setdefault(unique_id, []).append(each)
    for unique_id, found in holders.items():
        for device in sorted({each.target for each in found}):
            if len(choices := _images_chosen(unique_id, found, device)) > 1:
                places = sorted(set().union(*choices))
                yield finding(
                    "shared-device-state",
                    f"{variable_name(unique_id)} would be doubled on {device}",
                    [label for label, _ in places],
                    symbol=unique_id,
                    used_in=some_of(f"{label} ({target})" for label, target in places),
                    why="it has device_image_scope, so each image stores a value of its own",
                    fix="drop device_image_scope, or link all its users from objects that are "
                    "compiled for the same targets, without -fno-sycl-rdc",
                )
                break


def _images_chosen(
    unique_id: str, holders: list[Storage], device: DeviceTarget
) -> set[frozenset[tuple[str, DeviceTarget]]]:
    """For each kernel that uses a variable, find the images from which the runtime would choose."""
    places: dict[str, set[tuple[str, DeviceTarget]]] = {}
    for each in holders:
        for kernel in each.users[unique_id]:
            places.setdefault(kernel, set()).add((each.label, each.target))
    choices = set()
    for found in places.values():
        if best := best_for(device, {target for _, target in found}):
            choices.add(frozenset(place for place in found if place[1] == best))
    return choices


def confused(link: PlannedLink) -> Iterator[Finding]:
    """Report each copied device global whose ID also belongs to a different C++ variable."""
    for bound in (each for each in link.bound if each.copy_owners):
        yield from _confused(bound, link)


def _confused(bound: BoundTarget, link: PlannedLink) -> Iterator[Finding]:
    graph = bound.graph
    owners: dict[str, dict[str, str]] = {}
    for node, owner in bound.copy_owners.items():
        if known := graph.device_global(node):
            owners.setdefault(known.unique_id, {})[owner] = graph.modules[node].label
    taken = {module for each in link.request.sources if each.taken for module in each.modules}
    for module in filter(taken.__contains__, graph.binder.modules):
        found = link.facts.summary(module)
        for name, (unique_id, _) in found.device_globals.items():
            if unique_id in owners:
                own = Definition(module, found.symbols[name])
                is_static = own.symbol.linkage in summary.LOCAL
                is_hidden = is_static or is_hidden_in_bitcode(own) or link.host.hides([own])
                owners[unique_id]["this link" if is_hidden else VISIBLE] = module.label
    for unique_id, labels in owners.items():
        if len(labels) > 1:
            yield finding(
                "shared-device-state",
                f"{some_of(labels.values())} each have their own {variable_name(unique_id)}",
                labels.values(),
                symbol=unique_id,
                why="a file hides it, but the runtime knows a device_global by its name alone",
                fix="to share it, give it default visibility everywhere, and link a static one's "
                "object only once; to keep two, rename one",
            )
