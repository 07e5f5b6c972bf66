"""Performs a link that has device code, from the linker's arguments to the finished file."""

import contextlib
import json
import os
from collections.abc import Iterator

from syclink.device.builder import Builder
from syclink.device.device_link import DeviceLink
from syclink.host.compatibility import incompatibilities, kept_guards, read_earlier_builds
from syclink.host.line import complete_line
from syclink.host.linker import run_linker
from syclink.host.verify import verify_output
from syclink.inputs.reading import Inputs, LinkCommand, read_inputs
from syclink.inputs.selection import Selection
from syclink.plan import render
from syclink.plan.model import Plan
from syclink.progress import HOST_LINK, Progress
from syclink.scratch import Scratch, is_scratch
from syclink.settings import Settings
from syclink.toolchain.probe.compiler import Compiler


def link(command: LinkCommand, settings: Settings, compiler: Compiler) -> Plan:
    """Read the inputs, plan, build the device objects, run the host link and verify its output."""
    output, progress = command.line.output, Progress()
    earlier = read_earlier_builds(_compatible_with(command, settings))
    with (
        compiler.cache,
        progress.shown(output),
        _staged(output) as written,
        _work_folder(written, settings) as folder,
    ):
        inputs, selection, builder = _plan(command, settings, compiler, folder, progress)
        settings.enforce(selection.findings)
        device = builder.build_objects(selection.plan)
        settings.enforce(device.findings)
        kept = kept_guards(earlier, selection.plan)
        line = complete_line(command.linker, inputs, selection, device, kept, settings, folder)
        with progress.span(HOST_LINK):
            run_linker(command, line, written, [build.path for build in earlier])
        if written != output:
            settings.enforce(verify_output(written, inputs, selection, device))
            settings.enforce(incompatibilities(earlier, selection.plan, written, output))
    progress.report(output, settings.options)
    return selection.plan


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
    device = DeviceLink(
        inputs.catalog, settings, compiler, folder, progress, not command.has_sycl_driver
    )
    return inputs, device.selector.select(command, inputs, folder), device.builder


def describe(command: LinkCommand, settings: Settings, compiler: Compiler, path: str) -> None:
    """Write a link's plan to `path` for `syclink plan`. Only `--only-unit` units are built."""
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


@contextlib.contextmanager
def _staged(output: str) -> Iterator[str]:
    """Yield a temporary path next to the output, and rename it to the output on success.

    A link that is killed then leaves nothing that looks finished. A special file such as /dev/null
    is written directly.
    """
    if os.path.exists(output) and not os.path.isfile(output):
        yield output
        return
    with Scratch(os.path.dirname(output) or ".") as folder:
        written = os.path.join(folder, os.path.basename(output))
        yield written
        os.replace(written, output)


def _work_folder(written: str, settings: Settings) -> Scratch:
    """Choose the temporary folder. A job launcher's machines can see only the build tree."""
    return Scratch(os.path.dirname(written) if settings.launcher and is_scratch(written) else "")
