"""Performs a static library's device link ahead of time, for `syclink prelink`."""

import os
from functools import partial

from syclink.device.device_link import DeviceLink
from syclink.driver.runtime_names import WITHOUT_DEVICE_CODE
from syclink.errors import InputError, SyclinkError, ToolError
from syclink.formats.files import View
from syclink.formats.objects import archive
from syclink.host.prelinked_archive import PrelinkedArchive
from syclink.inputs.catalog import Catalog
from syclink.inputs.selection import unusable_objects
from syclink.linkline import ld
from syclink.plan.model import HostLink
from syclink.progress import Progress
from syclink.scratch import Scratch, write_file
from syclink.settings import Settings
from syclink.toolchain.link.pipeline import pipeline_for
from syclink.toolchain.probe.compiler import Compiler


def prelink(
    path: str, output: str, others: list[str], settings: Settings, compiler: Compiler
) -> None:
    """Write a prelinked copy of an archive. `others` name the libraries that its kernels call."""
    view = View.of_file(path)
    if not view.startswith(archive.MAGICS):
        raise InputError(path, "not a static library")
    if os.path.exists(output) and os.path.samefile(path, output):
        raise SyclinkError(f"{output} is the input; give -o another name")
    line = ld.LdLine(["--whole-archive", os.path.join(".", path), "--no-whole-archive", *others])
    catalog, progress = Catalog(line.inputs(WITHOUT_DEVICE_CODE)), Progress()
    own = [each for each in catalog.objects if os.path.samefile(each.origin.path, path)]
    settings.enforce(unusable_objects(own, can_use_lto=False))

    with compiler.cache, Scratch(os.path.dirname(output) or ".") as staging, Scratch() as temporary:
        folder = staging if settings.launcher else temporary
        pipeline_of = partial(pipeline_for, compiler, settings.device, True)
        link = DeviceLink(catalog, settings, compiler, folder, progress, pipeline_of)
        # Do not group members, so that a program gets only the kernels of those that it takes.
        plan = link.selector.plan(link.selector.request({})._replace(prelinking=True), HostLink())
        if plan.host_needs:
            other = plan.host_needs[0].label
            raise SyclinkError(
                f"{path} shares a device_global with {other}; put both in one archive"
            )
        settings.enforce(plan.findings)
        with progress.shown(output):
            device = link.builder.build_objects(plan)
        settings.enforce(device.findings)
        result = PrelinkedArchive(catalog, link.summaries, link.builder.extractor, own)
        members = result.members(view, device.objects)
        files = [write_file(folder, os.path.basename(name), content) for name, content in members]
        written = os.path.join(staging, "prelinked.a")
        compiler.write_archive(written, files, f"{output} could not be written")
        stored = [each.read() for _, each in archive.members(View.of_file(written, output))]
        if stored != [content for _, content in members]:
            raise ToolError(f"{output} was not written in full; is the disk full?")
        catalog.require_unchanged()
        os.replace(written, output)
    progress.report(output, settings.options)
