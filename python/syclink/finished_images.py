"""Does the device link inside a compile with -fno-sycl-rdc, through units and the cache."""

import contextlib
import io
import os
import sys

from syclink import log
from syclink.cache.store import Cache
from syclink.compile.steps import DevicePass
from syclink.device.device_link import DeviceLink
from syclink.driver.line import DriverLine
from syclink.errors import SyclinkError
from syclink.formats import elf
from syclink.formats.elf.writer import NewSection, edit_object
from syclink.formats.files import View
from syclink.formats.objects import markers
from syclink.formats.stored import interface
from syclink.inputs.catalog import Catalog
from syclink.linkline import ld, options
from syclink.plan.findings import Policy
from syclink.plan.model import HostLink
from syclink.progress import Progress
from syclink.scratch import Scratch, write_file
from syclink.settings import read_settings
from syclink.targets.parse import parse_recorded
from syclink.toolchain.link.driver_route import join_objects, object_with
from syclink.toolchain.link.pipeline import pipeline_in_compile
from syclink.toolchain.probe import spelling
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.dry_run import TEMPORARY, DryRun

# The others would change what is in the object.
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
    """Write the object of images that a device pass's followers would write.

    Return False, having printed nothing, if those steps must run as they are. A compile succeeds or
    fails as the driver's does, so that is also the answer to any error here.
    """
    messages = io.StringIO()
    try:
        with contextlib.redirect_stderr(messages), cache:
            is_done = _build(line, cache, folder, run, device)
    except SyclinkError as error:
        log.write("compile", f"the units of {line.output} failed: {error}")
        return False
    finally:
        cache.trim()
    sys.stderr.write(messages.getvalue() if is_done else "")
    return is_done


def _build(line: DriverLine, cache: Cache, folder: str, run: DryRun, device: DevicePass) -> bool:
    output, bundle_id = spelling.bundled_output(run, device.followers[-1])
    if (target := parse_recorded(bundle_id)) is None:
        return False
    compiler = Compiler.find(cache, "", line.program[-1])
    own_steps = run._replace(commands=device.followers, warnings="")
    pipeline = pipeline_in_compile(compiler, target, own_steps, device.bitcode)
    if pipeline.steps is None:
        return False
    words = [w for w in options.merge(()).words if any(each.is_in([w]) for each in _OPTIONS)]
    settings = read_settings(options.LinkOptions(words), line.arguments)
    settings = settings._replace(only_idle_cores=True, device=settings.device._replace(targets=()))
    bitcode = View.of_file(device.bitcode.replace(TEMPORARY, folder)).read()
    progress = Progress()
    with Scratch((os.path.dirname(line.output) or ".") if settings.launcher else "") as work:
        source = write_file(work, "source.o", object_with(bundle_id, bitcode))
        catalog = Catalog(ld.LdLine([source]).inputs(), {source: line.output})
        link = DeviceLink(catalog, settings, compiler, work, progress, lambda _: pipeline)
        plan = link.selector.plan(link.selector.request({}), HostLink())
        if not plan.units or Policy().fails(plan.findings):
            return False
        built = link.builder.build_objects(plan)
        parts = [View.of_file(each.path).read() for each in built.objects]
        failure = f"the images of {line.output} cannot be joined"
        joined = parts[0] if len(parts) == 1 else join_objects(compiler, parts, work, failure)
    (known,) = map(link.summaries.summary, catalog.code)
    offer = interface.Offer({}, known.kernels, False, prefixes=dict.fromkeys(known.prefixes, ""))
    record = interface.encode(interface.Interface(compiler.producer, {target: offer}))
    section = NewSection(markers.KERNELS, elf.SHF_EXCLUDE, record)
    with open(output.replace(TEMPORARY, folder), "wb") as file:
        file.write(edit_object(elf.Elf(View.of_bytes(joined, line.output)), {}, (), (), [section]))
    progress.report(line.output, settings.options)
    return True
