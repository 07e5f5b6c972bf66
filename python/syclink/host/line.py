"""Completes the host linker's command line with the device objects, guards and run path."""

import os
from collections.abc import Sequence

from syclink.device.builder import DeviceObjects
from syclink.device.device_link import DeviceLink
from syclink.driver import flag_table
from syclink.formats import elf
from syclink.formats.elf.writer import write_object
from syclink.formats.objects import markers
from syclink.formats.stored import link_mark
from syclink.host.generated import guard_section, listing_section, stored_section
from syclink.host.version_scripts import export_guards
from syclink.inputs.reading import Inputs
from syclink.inputs.selection import Selection
from syclink.inputs.trial_link import with_members
from syclink.linkline import ld
from syclink.linkline.options import RUNTIME
from syclink.plan.findings import finding
from syclink.scratch import write_to
from syclink.settings import Settings

# Larger images, placed between a program's code and its data, risk relocation overflows.
_HUGE_BYTES = 1500 << 20
_IMAGE_SECTIONS = ("spir64", "spir64_x86_64", "spir64_gen", "spirv64", "nvptx64", "amdgcn")


def complete_line(
    link: DeviceLink, device: DeviceObjects, kept_guards: Sequence[tuple[str, str]]
) -> ld.LdLine:
    """Return the line for the final host link, and write the files that it adds."""
    inputs, selection, settings = link.inputs, link.selection, link.settings
    plan, folder = link.plan, link.folder
    line, guards = export_guards(inputs.line, plan.guards_exported, kept_guards, folder)
    sections = {}
    if device.objects or device.interface or plan.guards_used:
        images = sum(each.image_count for each in device.objects)
        sections["mark"] = stored_section(markers.LINK_MARK, link_mark.encode(images))
    if plan.guards_used:
        sections["guards"] = guard_section(plan.guards_used)
    if device.interface:
        sections["interface"] = stored_section(markers.INTERFACE, device.interface, guards)
    if device.record:
        sections["record"] = stored_section(markers.KERNELS, device.record)
    if unlisted := _unlisted_kernels(selection):
        sections["listing"] = listing_section(unlisted)
    objects = [each.path for each in device.objects]
    objects += [write_to(f"{folder}/{n}.o", write_object([each])) for n, each in sections.items()]
    line = with_members(line, selection.forced, folder).with_objects(objects)
    line = line.with_libraries(_kept_libraries(inputs, selection) + _run_path(inputs, settings))
    if plan.shares_state:
        # The runtime forgets an unloaded file's variables, even if other files still use them.
        line = line.with_libraries(["-z", "nodelete"])
    if not settings.has_flag(flag_table.PIE):
        line = _without_impossible_pie(line, selection)
    size = sum(each.size for each in device.objects)
    if size > _HUGE_BYTES or settings.has_flag(flag_table.HUGE):
        line = _with_images_last(link.command.linker, line, settings, folder)
    return line


def _unlisted_kernels(selection: Selection) -> list[str]:
    """List the kernels whose objects have no `.tgtsym`, which `syclink check` needs."""
    unlisted = {each.label for each in selection.linked if not each.compiled_symbols}
    kernels = (pair for unit in selection.plan.units for pair in unit.kernels) if unlisted else ()
    return sorted({name for name, module in kernels if module.label in unlisted})


def _kept_libraries(inputs: Inputs, selection: Selection) -> list[str]:
    """Return arguments that keep libraries in DT_NEEDED although no host code calls them."""
    imported = (call.library for call in selection.plan.calls if call.linking == RUNTIME)
    files = dict.fromkeys(map(inputs.catalog.file_of, (*imported, *selection.plan.state_libraries)))
    # DT_NEEDED records a library that has no soname as it was named, so name it the same way.
    names = [f"-l:{os.path.basename(f.path)}" if f.searched else f.path for f in files]
    # An installed library has no run path to the compiler's runtime. The output's run path finds
    # only its direct dependencies, so make those libraries direct ones.
    for name in sorted(inputs.catalog.runtime_needs):
        if os.path.exists(os.path.join(inputs.runtime_folders[0], name)):
            names.append(f"-l:{name}")
    return ["--push-state", "-Bdynamic", "--no-as-needed", *names, "--pop-state"] if names else []


def _run_path(inputs: Inputs, settings: Settings) -> list[str]:
    flag = "-rpath" if settings.options.rpath else "-rpath-link"
    return [word for folder in inputs.runtime_folders for word in (flag, folder)]


def _without_impossible_pie(line: ld.LdLine, selection: Selection) -> ld.LdLine:
    """Drop `-pie`, which g++ adds by default, if an object is position-dependent, as icpx's are."""
    objects = (each.content.view() for each in selection.linked if not each.lto_host)
    if line.values("pie") and any(elf.Elf(view).is_position_dependent() for view in objects):
        pie = (each for each in line.options if each.name in ("pie", "pic-executable"))
        return line.with_replaced(dict.fromkeys(pie, ()))
    return line


def _with_images_last(linker: str, line: ld.LdLine, settings: Settings, folder: str) -> ld.LdLine:
    """Add a linker script that places the device images after all other data."""
    if ld.flavour_of(linker) in (ld.GOLD, ld.MOLD):
        name = os.path.basename(os.path.realpath(linker))
        too_large = finding(
            "images-too-large",
            f"{name} cannot place the device images of {line.output} after its other data",
            [line.output],
            why="near 2 GB, images between code and data make relocations overflow",
            fix="link with -fuse-ld=bfd or -fuse-ld=lld, or use --offload-compress",
        )
        settings.enforce([too_large])
        return line
    names = [f"{markers.SYCL_BUNDLE}{target}" for target in _IMAGE_SECTIONS]
    body = "".join(f'  {name} : {{ *("{name}") }}\n' for name in names)
    script = f"SECTIONS {{\n  . = ALIGN(CONSTANT(MAXPAGESIZE));\n{body}}} INSERT AFTER .bss\n"
    return ld.LdLine(["-T", write_to(f"{folder}/images.ld", script.encode())], line.options)
