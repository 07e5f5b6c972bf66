"""Finds the faults that arise only when linked files, such as plugins, load into one process."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cache, partial

from syclink.audit.contents import PROGRAM, Contents
from syclink.formats.elf.metadata import read_dependencies
from syclink.formats.files import View
from syclink.formats.images.table import image_scope_users
from syclink.formats.objects.host_kernels import launched_types
from syclink.formats.stored.interface import library_name
from syclink.formats.symbol_names import private_ids_in
from syclink.inputs.linked_code import of_library
from syclink.plan.checks.device_globals import Storage, doubled
from syclink.plan.checks.images import kernels_linked_twice
from syclink.plan.checks.kernel_conflicts import Holder, conflicts_among, holders_of
from syclink.plan.checks.private_names import collisions_among, users_of
from syclink.plan.findings import Finding
from syclink.plan.request import LinkedCode
from syclink.summary.kernel_prints import image_prints


def findings_between(given: Sequence[Contents]) -> Iterator[Finding]:
    """Compare the files' kernels and variables with each other."""
    files = [each for each in given if each.is_linked and (each.images or each.interface)]
    if len(files) < 2:
        return
    groups = {each.label: _exclusive_group(each) for each in files}
    codes = list(map(_linked_code, files))
    holders = (holder for pair in zip(files, codes, strict=True) for holder in _holders(*pair))
    yield from conflicts_among(h._replace(exclusive_group=groups[h.label]) for h in holders)
    users = (user for code in codes for user in users_of(code))
    yield from collisions_among([u._replace(exclusive_group=groups[u.label]) for u in users])
    linking = (each for each in files if any(image.virtual_sets for image in each.images))
    for pair in itertools.combinations(linking, 2):
        if groups[pair[0].label] != groups[pair[1].label]:
            yield from kernels_linked_twice({each.label: each.images for each in pair})
    storages = {each.label: found for each in files if (found := _storages(each))}
    for one, other in itertools.combinations(storages, 2):
        if groups[one] != groups[other]:
            findings = doubled([*storages[one], *storages[other]])
            yield from (each for each in findings if len(each.files) > 1)


def _exclusive_group(contents: Contents) -> str:
    """Name a file's group: two programs, or two builds of one library, never load together."""
    if contents.kind == PROGRAM:
        return PROGRAM
    soname = read_dependencies(View.of_file(contents.file.path, contents.label)).soname
    return library_name(soname, contents.file.name).partition(".so")[0]


def _linked_code(contents: Contents) -> LinkedCode:
    file = View.of_file(contents.file.path, contents.label)
    code = of_library(contents.label, contents.record, bool(contents.interface))
    launched = cache(partial(launched_types, file))
    return code._replace(
        read_private_ids=partial(private_ids_in, file), read_launched_types=launched
    )


def _holders(contents: Contents, code: LinkedCode) -> Iterator[Holder]:
    """List a file's kernels from its kernel record, and any others from its images."""
    recorded: set[str] = set()
    for holder in holders_of(code):
        recorded.update(holder.kernels)
        yield holder
    for image in contents.images:
        if not recorded.issuperset(image.kernels):
            prints = {n: k for n, k in image_prints(image, {}).items() if n not in recorded}
            yield Holder(contents.label, image.target, prints)


def _storages(contents: Contents) -> list[Storage]:
    return [Storage(contents.label, *each) for each in image_scope_users(contents.images).items()]
