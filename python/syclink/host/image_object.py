"""Makes objects of finished images for a later host link, which need not be Syclink's."""

from collections.abc import Iterable, Mapping

from syclink.cache.keys import key_of
from syclink.device.builder import Built, DeviceObjects
from syclink.device.device_link import DeviceLink
from syclink.formats import elf
from syclink.formats.elf.writer import NewSection, edit_object, write_object
from syclink.formats.files import View
from syclink.formats.objects import markers
from syclink.formats.stored import interface, prelinked
from syclink.formats.stored.interface import Offer
from syclink.formats.stored.kernel_print import KernelPrint
from syclink.formats.stored.prelinked import Record
from syclink.host.generated import guard_section, stored_section
from syclink.host.linker import removed_if_killed
from syclink.targets.target import DeviceTarget
from syclink.toolchain.link.driver_route import join_objects

# In each pair, the two section names have the same length, so one can overwrite the other.
# Plain icpx would mistake a section of images for an offload bundle.
_IMAGES_RENAMING = (markers.SYCL_BUNDLE.encode(), markers.PRELINKED_IMAGES.encode())
# The record of an object from -fno-sycl-rdc would be merged with the new one.
_RECORD_RENAMING = (f"{markers.KERNELS}\0".encode(), b".syclink.retired\0")


def anchor_of(*identity: str) -> str:
    """Name the hidden symbol that marks an object as prelinked."""
    return f"{prelinked.ANCHOR}{prelinked.VERSION}_{key_of(*identity)[:24]}"


def prelinked_images(built: Built) -> bytes:
    """Return a batch's object, with its sections renamed for a later link."""
    return View.of_file(built.path).read().replace(*_IMAGES_RENAMING).replace(*_RECORD_RENAMING)


def dropped_sections(built: Built) -> list[NewSection]:
    """Return the section that tells `check` which kernels the compiler left out, if it left any."""
    offers = {
        unit.code.target: Offer({}, dict.fromkeys(names, KernelPrint("")), False)
        for unit, names in zip(built.batch, built.dropped, strict=True)
        if names
    }
    content = interface.encode(interface.Interface("", offers))
    return [stored_section(markers.DROPPED, content)] if offers else []


def joined_records(
    built: Iterable[Built], anchors: Mapping[str, str]
) -> dict[DeviceTarget, Record]:
    """Join the records of some units, by target. `anchors` maps members' labels to theirs."""
    joined: dict[DeviceTarget, Record] = {}
    units = (pair for each in built for pair in zip(each.batch, each.dropped, strict=True))
    for unit, dropped in units:
        old, new = joined.get(unit.code.target) or Record({}, {}), unit.record or Record({}, {})
        bindings = {
            n: b._replace(member=anchors.get(b.member, "")) for n, b in new.bindings.items()
        }
        joined[unit.code.target] = Record(
            {**old.kernels, **{n: k for n, k in new.kernels.items() if n not in dropped}},
            {**old.bindings, **bindings},
            sorted({*old.one_image, *new.one_image}),
            {**old.image_scope, **new.image_scope},
        )
    return joined


def write_separate_link(link: DeviceLink, device: DeviceObjects) -> None:
    """Write the object of an `-fsycl-link` step: all the images, the guards and the records."""
    content = write_object([])
    if device.objects:
        parts = list(map(prelinked_images, device.objects))
        if dropped := [section for each in device.objects for section in dropped_sections(each)]:
            parts.append(write_object(dropped))
        if device.record:
            parts.append(write_object([stored_section(markers.KERNELS, device.record)]))
        if link.plan.guards_used:
            parts.append(write_object([guard_section(link.plan.guards_used)]))
        anchor = anchor_of(*(each.key for each in device.objects))
        record = prelinked.encode(prelinked.Member(anchor, joined_records(device.objects, {})))
        section = NewSection(prelinked.SECTION, elf.SHF_EXCLUDE, record)
        content = edit_object(_joined(link, parts), {}, [anchor], (), [section])
    link.inputs.catalog.require_unchanged()
    with removed_if_killed(link.command.output), open(link.command.output, "wb") as file:
        file.write(content)


def write_finished_object(link: DeviceLink, device: DeviceObjects) -> None:
    """Write one source's images for one target, with their kernel record, if it has any."""
    if parts := [View.of_file(each.path).read() for each in device.objects]:
        [module] = link.inputs.catalog.code
        known = link.summaries.summary(module)
        offer = Offer({}, known.kernels, False, prefixes=dict.fromkeys(known.prefixes, ""))
        record = interface.Interface(link.compiler.producer, {module.target: offer})
        section = NewSection(markers.KERNELS, elf.SHF_EXCLUDE, interface.encode(record))
        with open(link.command.line.output, "wb") as file:
            file.write(edit_object(_joined(link, parts), {}, (), (), [section]))


def _joined(link: DeviceLink, parts: list[bytes]) -> elf.Elf:
    output = link.command.output
    failure = f"the images of {output} cannot be joined"
    whole = join_objects(link.compiler, parts, link.folder, failure) if parts[1:] else parts[0]
    return elf.Elf(View.of_bytes(whole, output))
