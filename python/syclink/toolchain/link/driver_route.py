"""Links a unit by running the compiler driver, for when Syclink cannot run the steps itself."""

import os
from collections.abc import Sequence

from syclink import process
from syclink.formats import elf
from syclink.formats.elf.writer import NewSection, write_object
from syclink.formats.files import View
from syclink.formats.objects import markers
from syclink.scratch import new_folder, write_file
from syclink.targets.target import DeviceTarget
from syclink.toolchain.link import image_edits, launched_jobs
from syclink.toolchain.link.fatbinary import write_respelling_script
from syclink.toolchain.link.pipeline import Pipeline
from syclink.toolchain.link.tool_messages import warnings_of
from syclink.toolchain.probe import tool_output
from syclink.toolchain.probe.compiler import Compiler

_HOST_BUNDLE = "host-x86_64-unknown-linux-gnu"


def object_with(bundle_id: str, bitcode: bytes) -> bytes:
    """Return an object that holds one device module, and no host code."""
    bundles = {bundle_id: bitcode, _HOST_BUNDLE: b"\0"}.items()
    return write_object(NewSection(markers.BUNDLE + n, elf.SHF_EXCLUDE, c) for n, c in bundles)


def link_with_driver(
    compiler: Compiler,
    pipeline: Pipeline,
    target: DeviceTarget,
    bitcode: bytes,
    launcher: Sequence[str],
    folder: str,
    failure: str,
) -> tuple[bytes, str]:
    """Put bitcode through `-fsycl-link`. Return the object, and the tools' warnings."""
    source = write_file(folder, "device.o", object_with(pipeline.bundle_id, bitcode))
    flags = pipeline.flags
    if pipeline.fatbinary:
        flags = [f"-B{write_respelling_script(pipeline.fatbinary, folder)}/", *flags]

    def link(*more: str) -> tuple[bytes, str]:
        output = os.path.join(new_folder(folder), "unit.o")
        command = [compiler.path, *more, *flags, source, "-o", output]
        if launcher:
            job = launched_jobs.Job([command], folder, pipeline.is_for_this_processor)
            result = launched_jobs.run(job, launcher, compiler.environment, failure)
        else:
            environment = compiler.environment | {"TMPDIR": folder}
            result = process.capture(command, environment).check(failure)
        return tool_output.read_code(output, failure, command[0]), warnings_of(result, folder)

    content, warnings = link()
    # The wrapper needs Syclink on a job's machine, so only the units that need it use it.
    if image_edits.needs_edits(View.of_bytes(content, failure)):
        post_link = compiler.tool("sycl-post-link")
        return link(f"-B{image_edits.write_editing_script(post_link, target, folder)}/")
    return content, warnings


def join_objects(compiler: Compiler, objects: Sequence[bytes], folder: str, failure: str) -> bytes:
    """Merge objects with `ld -r` into one that registers their images in the given order."""
    inputs = [write_file(folder, "part.o", content) for content in objects]
    output = write_file(folder, "joined.o", b"")
    linker = process.find_program(compiler.tool("ld.lld")) or "ld"
    process.capture([linker, "-r", *inputs, "-o", output], compiler.environment).check(failure)
    return tool_output.read_code(output, failure, linker)
