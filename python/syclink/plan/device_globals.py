"""Finds device globals that would be doubled, or that the runtime would take for each other."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from syclink import summary
from syclink.errors import some_of
from syclink.formats.stored.interface import Users
from syclink.formats.symbol_names import variable_name
from syclink.plan.findings import Finding, finding
from syclink.plan.graph import CallGraph
from syclink.plan.libraries import is_hidden_in_bitcode
from syclink.plan.model import Definition, Facts, HostLink, Request
from syclink.summary import Summary
from syclink.targets.compat import best_for
from syclink.targets.target import DeviceTarget

_VISIBLE = ""
"""The owner of a variable that no file hides."""


class Storage(NamedTuple):
    """Images that have their own copy of each of these image-scope variables."""

    label: str
    target: DeviceTarget
    users: Users


def image_scope_users(graph: CallGraph, kernels: Iterable[int]) -> Users:
    """Map each image-scope variable that some of these kernels reach to those kernels."""
    variables: dict[str, set[int]] = {}
    for node in graph.state:
        if graph.symbols[node].state == summary.IMAGE_STATE and (
            known := graph.device_global(node)
        ):
            variables.setdefault(known.unique_id, set()).add(node)
    roots, users = list(kernels), {}
    for unique_id, nodes in sorted(variables.items()):
        if found := graph.reaching(roots, nodes.__contains__).intersection(roots):
            users[unique_id] = sorted(graph.symbols[node].name for node in found)
    return users


def users_in_images(finished: Summary) -> Users:
    users: dict[str, list[str]] = {}
    for name, kernel in finished.symbols.items():
        for unique_id in kernel.mentions:
            users.setdefault(unique_id, []).append(name)
    return users


def doubled_in_link(own: Sequence[Storage], request: Request, facts: Facts) -> Iterator[Finding]:
    """Report the image-scope variables that a link's units and other inputs would double."""
    storages = list(own)
    for source in (each for each in request.sources if each.taken and each.prelinked):
        records = (source.prelinked and source.prelinked.records) or {}
        label = source.archive or source.label
        storages += (Storage(label, t, each.image_scope) for t, each in records.items())
    unrecorded = []
    for library in request.libraries:
        offers = library.record.offers if library.record else {}
        users = {t: each.image_scope for t, each in offers.items() if each.image_scope is not None}
        storages += (Storage(library.label, *pair) for pair in users.items())
        unrecorded += [] if users else [library]
    ids = {unique_id for each in storages for unique_id in each.users}
    for library in unrecorded if ids else ():
        storages += (Storage(library.label, *p) for p in facts.image_scope(library, ids).items())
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


def owners_of_copies(graph: CallGraph, nodes: set[int], request: Request) -> dict[int, str]:
    """Map each copied device global to the library that hides it, or to "" if none does."""
    libraries = {module: each for each in request.libraries for module in each.modules}
    owners = {}
    for node in sorted(nodes & graph.copied_state):
        module, symbol = graph.definition(node)
        library = libraries[module]
        passed_on = library.interface.offers[module.target].owners if library.interface else {}
        if (known := graph.device_global(node)) and known.unique_id in passed_on:
            owners[node] = passed_on[known.unique_id]
        elif symbol.linkage in summary.GLOBAL and graph.facts.defines_on_host(library, symbol.name):
            owners[node] = _VISIBLE
        else:
            owners[node] = graph.facts.name_of(library)
    return owners


def confused(
    graph: CallGraph, copies: Mapping[int, str], request: Request, host: HostLink
) -> Iterator[Finding]:
    """Report each copied device global that has the ID of what is another variable in C++."""
    owners: dict[str, dict[str, str]] = {}
    for node, owner in copies.items():
        if known := graph.device_global(node):
            owners.setdefault(known.unique_id, {})[owner] = graph.modules[node].label
    taken = {module for source in request.sources if source.taken for module in source.modules}
    for module in (each for each in graph.binder.modules if owners and each in taken):
        found = graph.facts.summary(module)
        for name, (unique_id, _) in found.device_globals.items():
            if unique_id in owners:
                own = Definition(module, found.symbols[name])
                is_static = own.symbol.linkage in summary.LOCAL
                is_hidden = is_static or is_hidden_in_bitcode(own) or bool(host.hides([own]))
                owners[unique_id]["this link" if is_hidden else _VISIBLE] = module.label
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
