"""Does the device link inside a compile with -fno-sycl-rdc, through units and the cache."""

import contextlib
import io
import sys

from syclink import link, log
from syclink.cache.store import Cache
from syclink.compile.steps import DevicePass
from syclink.driver import flag_table
from syclink.driver.line import DriverLine
from syclink.errors import SyclinkError
from syclink.formats.files import View
from syclink.inputs.reading import LinkCommand
from syclink.linkline import ld, options
from syclink.plan.findings import ERROR, KINDS, Policy
from syclink.plan.request import OutputKind
from syclink.scratch import write_file
from syclink.settings import read_settings
from syclink.targets.parse import parse_recorded
from syclink.toolchain.link.driver_route import object_with
from syclink.toolchain.link.pipeline import pipeline_in_compile
from syclink.toolchain.probe import spelling
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.dry_run import TEMPORARY, DryRun

# The link that takes the object reports the warnings.
_ERRORS_ONLY = Policy(allowances=tuple((n, "") for n, kind in KINDS.items() if kind[0] != ERROR))
# Any other option of SYCLINK_OPTIONS would change what is in the object.
_OPTIONS = (
    options.JOBS,
    options.MAX_MEMORY,
    options.LAUNCHER,
    options.SUMMARY,
    options.EXPLAIN,
    options.TRACE,
)


def finish_images(
    line: DriverLine, cache: Cache, folder: str, run: DryRun, device: DevicePass
) -> bool:
    """Write the object of images, in place of the driver's steps after a device pass.

    Return False, having printed nothing, if those steps must run after all. They also run after any
    error here, so that a compile succeeds or fails as the driver's does.
    """
    messages = io.StringIO()
    try:
        with contextlib.redirect_stderr(messages):
            is_done = _build(line, cache, folder, run, device)
    except SyclinkError as error:
        log.write("compile", f"the units of {line.output} failed: {error}")
        return False
    sys.stderr.write(messages.getvalue() if is_done else "")
    return is_done


def _build(line: DriverLine, cache: Cache, folder: str, run: DryRun, device: DevicePass) -> bool:
    output, bundle_id = spelling.bundled_output(run, device.followers[-1])
    if (target := parse_recorded(bundle_id)) is None or line.having(
        flag_table.IMPORTS | flag_table.SAVES
    ):
        return False
    compiler = Compiler.find(cache, "", line.program[-1])
    own_steps = run._replace(commands=device.followers, warnings="")
    pipeline = pipeline_in_compile(compiler, target, own_steps, device.bitcode)
    if pipeline.steps is None:
        return False
    words = [w for w in options.merge(()).words if any(each.is_in([w]) for each in _OPTIONS)]
    settings = read_settings(options.LinkOptions(words), line.arguments)
    device_flags = settings.device._replace(targets=())
    settings = settings._replace(only_idle_cores=True, device=device_flags, policy=_ERRORS_ONLY)
    bitcode = View.of_file(device.bitcode.replace(TEMPORARY, folder)).read()
    source = write_file(folder, "source.o", object_with(bundle_id, bitcode))
    files = ld.LdLine([source, "-o", output.replace(TEMPORARY, folder)])
    kind = OutputKind.FINISHED_OBJECT
    command = LinkCommand(kind, files, shown_as=line.output, pipeline=pipeline)
    return bool(link.run(command, settings, compiler).units)
