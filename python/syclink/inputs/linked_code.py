"""Describes, in one form, the four kinds of input whose device link is done."""

from collections.abc import Callable, Sequence

from syclink.formats import elf
from syclink.formats.images.coverage import made_for
from syclink.formats.images.table import image_scope_users, read_images
from syclink.formats.stored import interface
from syclink.formats.stored.interface import Interface
from syclink.formats.stored.prelinked import Binding, Record
from syclink.plan.request import LinkedCode, Module, Source
from syclink.plan.units.records import binding_of
from syclink.summary import Summary
from syclink.targets.target import DeviceTarget


def of_finished_images(
    module: Module, known: Summary, launched: Callable[[], frozenset[str]] = frozenset
) -> LinkedCode:
    """Describe a module that was compiled with -fno-sycl-rdc."""
    users: dict[str, list[str]] = {}
    for name, kernel in known.symbols.items():
        for unique_id in kernel.mentions:
            users.setdefault(unique_id, []).append(name)
    return LinkedCode(
        module.label,
        {module.target: Record(known.kernels, {}, (), users)},
        may_define=lambda _, name: known.defines(name),
        made_for={module.target: known.made_for} if known.made_for else {},
        read_launched_types=launched,
        module=module,
    )


def of_prelinked(
    source: Source, taken: Sequence[Source], summary_of: Callable[[Module], Summary]
) -> LinkedCode | None:
    """Describe one of the `taken` sources of a link, if Syclink prelinked it."""
    if not source.prelinked:
        return None
    if (records := source.prelinked.records) is not None:
        return LinkedCode(
            source.label, records, lambda t, n: n in records[t].bindings, source=source
        )
    # Format version 1 has no record, so assume that its kernels call every function of the archive.
    bindings: dict[DeviceTarget, dict[str, Binding]] = {}
    members = (each for each in taken if source.launches and each.archive == source.archive)
    for module in (module for each in members for module in each.modules):
        exported = (each for each in summary_of(module).symbols.values() if each.exported)
        bindings.setdefault(module.target, {}).update({e.name: binding_of(e) for e in exported})
    assumed = {target: Record({}, found) for target, found in bindings.items()}
    return LinkedCode(source.label, assumed, unrecorded_kernels=source.launches, source=source)


def of_separate_link(label: str, file: elf.Elf, prelinked: LinkedCode | None) -> LinkedCode:
    """Describe an object from `-fsycl-link`. Only one that Syclink wrote is also `prelinked`."""
    images, record = read_images(file), interface.read_record(file)
    kernels = {name for image in images for name in image.kernels}
    # The record also has the kernels that the compiler dropped, which that link has reported.
    kernels.update(*(offer.kernels for offer in record.offers.values()) if record else ())
    scoped = {t: Record({}, {}, (), users) for t, users in image_scope_users(images).items()}
    targets = sorted({target for image in images for target in image.targets})
    return (prelinked or LinkedCode(label, scoped))._replace(
        made_for={t: made_for(image for image in images if t in image.targets) for t in targets},
        images=images,
        replaces=frozenset(kernels),
    )


def of_library(label: str, record: Interface | None, has_exports: bool) -> LinkedCode:
    """Describe a linked file by its device interface, or by its kernel record, which has none."""
    offers = record.offers if record else {}
    return LinkedCode(
        label,
        {t: Record(each.kernels, {}, (), each.image_scope or {}) for t, each in offers.items()},
        may_define=lambda target, name: not has_exports or name in offers[target].exports,
        prefixes={p: digest for each in offers.values() for p, digest in each.prefixes.items()},
        is_shared=True,
    )
