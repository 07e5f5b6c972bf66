"""Performs a device link, for any kind of output: reads, plans, builds and writes."""

import json
import os
from contextlib import nullcontext

from syclink.device.builder import DeviceObjects
from syclink.device.device_link import DeviceLink
from syclink.errors import SyclinkError
from syclink.host.compatibility import EarlierBuild, read_earlier_builds
from syclink.host.linker import link_and_verify
from syclink.inputs.reading import LinkCommand
from syclink.plan.model import Plan
from syclink.plan.request import OutputKind
from syclink.progress import Progress
from syclink.scratch import Scratch, is_scratch
from syclink.settings import Settings
from syclink.toolchain.probe.compiler import Compiler


def run(command: LinkCommand, settings: Settings, compiler: Compiler) -> Plan:
    """Link or, for `syclink plan`, only describe the link."""
    try:
        return (_describe if settings.options.plan else _link)(command, settings, compiler)
    finally:
        compiler.cache.trim()


def _link(command: LinkCommand, settings: Settings, compiler: Compiler) -> Plan:
    progress = Progress()
    earlier = read_earlier_builds(_compatible_with(command, settings))
    # A compile shows no progress, and leaves the faults in its images to the link that takes them.
    in_compile = command.kind is OutputKind.FINISHED_OBJECT
    shown = nullcontext() if in_compile else progress.shown(command.output)
    with compiler.cache, shown, _work_folder(command.output, settings) as folder:
        link = DeviceLink(command, settings, compiler, folder, progress)
        _refuse_forced_members(link)
        settings.enforce(link.selection.findings)
        device = link.builder.build_objects(link.plan)
        settings.enforce(() if in_compile else device.findings)
        _write(link, device, earlier)
    progress.report(command.output, settings.options)
    return link.plan


def _write(link: DeviceLink, device: DeviceObjects, earlier: list[EarlierBuild]) -> None:
    """Write the output. The rarer kinds' code is imported here, so that other links need not."""
    match link.command.kind:
        case OutputKind.PROGRAM | OutputKind.SHARED_LIBRARY:
            link_and_verify(link, device, earlier)
        case OutputKind.PRELINKED_ARCHIVE:
            from syclink.host.prelinked_archive import write_prelinked_archive

            write_prelinked_archive(link, device)
        case OutputKind.SEPARATE_LINK:
            from syclink.host.image_object import write_separate_link

            write_separate_link(link, device)
        case OutputKind.FINISHED_OBJECT:
            from syclink.host.image_object import write_finished_object

            write_finished_object(link, device)


def _refuse_forced_members(link: DeviceLink) -> None:
    """Raise if the kernels need a member's host code, which only a final link can add."""
    forced, kind = link.selection.forced, link.command.kind
    if forced and kind is OutputKind.PRELINKED_ARCHIVE:
        archive = os.path.normpath(link.inputs.files[0].path)
        raise SyclinkError(
            f"{archive} shares a device_global with {forced[0].label}; put both in one archive"
        )
    if forced and kind is OutputKind.SEPARATE_LINK:
        raise SyclinkError(
            f"the kernels of {link.command.output} use a device_global of {forced[0].label}, "
            "which the final link would not take; name that member's object in both links"
        )


def _describe(command: LinkCommand, settings: Settings, compiler: Compiler) -> Plan:
    """Write the plan to the file that `--plan` names. Only `--only-unit` units are built."""
    from syclink.plan.showing import render

    with compiler.cache, _work_folder(command.output, settings) as folder:
        link = DeviceLink(command, settings, compiler, folder, Progress())
        findings, builder = settings.policy.apply(link.selection.findings), link.builder
        failed = settings.policy.fails(findings)
        batches, chosen = () if failed else link.plan.batches, settings.options.only_units
        cached = {unit.name for batch in batches if builder.is_cached(batch) for unit in batch}
        builder.build([batch for batch in batches if any(u.name in chosen for u in batch)])
    output = settings.options.output_name or command.output
    files = [each.path for each in link.inputs.files]
    files += _compatible_with(command, settings)
    files += [each.content.path for each in link.inputs.catalog.objects]  # thin archives' members
    answer = {
        "plan": render.document(link.plan, output, cached, findings),
        "files": [file for file in files if file and not is_scratch(file)],
        "messages": [str(each) for each in findings if not each.allowed],
        "failed": failed,
    }
    with open(str(settings.options.plan), "w") as file:
        json.dump(answer, file)
    return link.plan


def _compatible_with(command: LinkCommand, settings: Settings) -> tuple[str, ...]:
    """Return the paths of the output's earlier builds. Only a shared library has any."""
    return settings.options.compatible_with if command.kind is OutputKind.SHARED_LIBRARY else ()


def _work_folder(output: str, settings: Settings) -> Scratch:
    """Choose the temporary folder. A job launcher's machines can see only the build tree."""
    is_device = os.path.exists(output) and not os.path.isfile(output)  # such as /dev/null
    return Scratch((os.path.dirname(output) or ".") if settings.launcher and not is_device else "")
