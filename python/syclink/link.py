"""Performs a link that has device code, from the linker's arguments to the finished file."""

import json
import os
from functools import partial

from syclink.device.builder import Builder
from syclink.device.device_link import DeviceLink
from syclink.errors import SyclinkError
from syclink.host.compatibility import incompatibilities, kept_guards, read_earlier_builds
from syclink.host.line import complete_line
from syclink.host.linker import removed_if_killed, run_linker
from syclink.host.verify import open_output, verify_output
from syclink.inputs.reading import Inputs, LinkCommand, read_inputs
from syclink.inputs.selection import Selection
from syclink.plan.model import Plan
from syclink.progress import HOST_LINK, Progress
from syclink.scratch import Scratch, is_scratch
from syclink.settings import Settings
from syclink.toolchain.link.pipeline import pipeline_for
from syclink.toolchain.probe.compiler import Compiler


def link(command: LinkCommand, settings: Settings, compiler: Compiler) -> Plan:
    """Read the inputs, plan, build the device objects, run the host link and verify its output."""
    output, progress = command.line.output, Progress()
    earlier = read_earlier_builds(_compatible_with(command, settings))
    with compiler.cache, progress.shown(output), _work_folder(output, settings) as folder:
        inputs, selection, builder = _plan(command, settings, compiler, folder, progress)
        settings.enforce(selection.findings)
        device = builder.build_objects(selection.plan)
        settings.enforce(device.findings)
        kept = kept_guards(earlier, selection.plan)
        line = complete_line(command.linker, inputs, selection, device, kept, settings, folder)
        inputs.catalog.require_unchanged()  # or the linker might fail first, and obscurely
        with removed_if_killed(output):
            with progress.span(HOST_LINK):
                run_linker(command, line, [build.path for build in earlier])
            inputs.catalog.require_unchanged()
            if linked := open_output(command.linker, line, folder):
                settings.enforce(verify_output(linked, inputs, selection, device))
                settings.enforce(incompatibilities(earlier, selection.plan, linked, output))
    progress.report(output, settings.options)
    return selection.plan


def link_separately(command: LinkCommand, settings: Settings, compiler: Compiler) -> None:
    """Do the work of an `-fsycl-link` step: write one object with the images, and no host code."""
    from syclink.host.image_object import image_object

    output, progress = command.line.output, Progress()
    with compiler.cache, progress.shown(output), _work_folder(output, settings) as folder:
        inputs, selection, builder = _plan(command, settings, compiler, folder, progress)
        settings.enforce(selection.findings)
        if selection.forced:
            raise SyclinkError(
                f"the kernels of {output} use a device_global of {selection.forced[0].label}, "
                "which the final link would not take; name that member's object in both links"
            )
        device = builder.build_objects(selection.plan)
        settings.enforce(device.findings)
        content = image_object(device, selection.plan, compiler, folder, output)
        inputs.catalog.require_unchanged()
        with removed_if_killed(output), open(output, "wb") as file:
            file.write(content)
    progress.report(output, settings.options)


def _compatible_with(command: LinkCommand, settings: Settings) -> tuple[str, ...]:
    """Return the paths of the output's earlier builds. Only a shared library has any."""
    return settings.options.compatible_with if command.line.shared else ()


def _plan(
    command: LinkCommand,
    settings: Settings,
    compiler: Compiler,
    folder: str,
    progress: Progress,
) -> tuple[Inputs, Selection, Builder]:
    """Read the inputs and plan the link. Also return a builder for the plan's units."""
    with progress.span("read inputs"):
        inputs = read_inputs(command, settings, compiler, folder)
    pipeline_of = partial(pipeline_for, compiler, settings.device, not command.has_sycl_driver)
    device = DeviceLink(inputs.catalog, settings, compiler, folder, progress, pipeline_of)
    return inputs, device.selector.select(command, inputs, folder), device.builder


def describe(command: LinkCommand, settings: Settings, compiler: Compiler, path: str) -> None:
    """Write a link's plan to `path` for `syclink plan`. Only `--only-unit` units are built."""
    from syclink.plan import render

    with compiler.cache, _work_folder(command.line.output, settings) as folder:
        inputs, selection, builder = _plan(command, settings, compiler, folder, Progress())
        findings = settings.policy.apply(selection.findings)
        failed = settings.policy.fails(findings)
        batches, chosen = () if failed else selection.plan.batches, settings.options.only_units
        cached = {unit.name for batch in batches if builder.is_cached(batch) for unit in batch}
        builder.build([batch for batch in batches if any(u.name in chosen for u in batch)])
    output = settings.options.output_name or command.line.output
    files = [each.path for each in inputs.files]
    files += _compatible_with(command, settings)
    files += [each.content.path for each in inputs.catalog.objects]  # thin archives' members
    answer = {
        "plan": render.document(selection.plan, output, cached, findings),
        "files": [file for file in files if file and not is_scratch(file)],
        "messages": [str(each) for each in findings if not each.allowed],
        "failed": failed,
    }
    with open(path, "w") as file:
        json.dump(answer, file)


def _work_folder(output: str, settings: Settings) -> Scratch:
    """Choose the temporary folder. A job launcher's machines can see only the build tree."""
    is_device = os.path.exists(output) and not os.path.isfile(output)  # such as /dev/null
    return Scratch((os.path.dirname(output) or ".") if settings.launcher and not is_device else "")
