"""Finds a link's input files, and lists the device code in them."""

from typing import NamedTuple

from syclink.driver import runtime_names
from syclink.driver.discovery import sycl_compiler_behind
from syclink.driver.line import DriverLine
from syclink.inputs.catalog import Catalog
from syclink.inputs.original_objects import find_originals
from syclink.linkline import ld
from syclink.plan.findings import Finding
from syclink.plan.request import OutputKind
from syclink.scratch import write_file
from syclink.settings import Settings
from syclink.toolchain.libraries.runtime import Runtime
from syclink.toolchain.link.pipeline import Pipeline
from syclink.toolchain.probe.compiler import Compiler


class LinkCommand(NamedTuple):
    """What to link, as a linker's command line."""

    kind: OutputKind
    line: ld.LdLine
    linker: str = ""
    """The path of the real linker, unless no host code takes part."""
    caller: DriverLine | None = None
    """The driver's command that led to that linker."""
    shown_as: str = ""
    """The name to show for the input and the output, if both are temporary files of a compile."""
    pipeline: Pipeline | None = None
    """The steps that build the images, if a compile has chosen them."""

    @property
    def output(self) -> str:
        return self.shown_as or self.line.output

    @property
    def has_sycl_driver(self) -> bool:
        return bool(self.caller and sycl_compiler_behind(self.caller.program[0]))


class Inputs(NamedTuple):
    """A link's files, and the device code in them."""

    line: ld.LdLine
    """The linker's command line, with all that is needed to link the host code alone."""
    files: list[ld.Input]
    catalog: Catalog
    runtime_folders: list[str]
    left_to_driver: Finding | None
    """Set if the driver's own device link has run, and its result must be kept."""


def read_inputs(
    command: LinkCommand, settings: Settings, compiler: Compiler, folder: str
) -> Inputs:
    """Find a link's files, including the SYCL runtime's, and catalog their device code."""
    swapped = settings.device.swapped_targets
    if command.caller is None:
        files = command.line.inputs(runtime_names.WITHOUT_DEVICE_CODE)
        return Inputs(command.line, files, Catalog(files, command.shown_as, swapped), [], None)
    words = Runtime(compiler).host_libraries(command.line.shared, settings.driver_flags)
    runtime = ld.LdLine(words)
    present = runtime_names.named_by_driver(command.line.values("library"))
    missing = [option for option in runtime.options if option.value not in present]
    line = command.line.with_libraries(ld.LdLine(options=missing).words())

    originals = find_originals(line.inputs(runtime_names.WITHOUT_DEVICE_CODE), command.caller)
    catalog = Catalog(originals.files, swapped=swapped)
    replacements: dict[ld.Option, list[str]] = {each.option: [] for each in originals.discarded}
    for each in catalog.objects:
        if each.lto_host and each.origin.option.value == each.content.path:
            replacements[each.origin.option] = [write_file(folder, "host.o", each.lto_host.read())]
    line, folders = line.with_replaced(replacements), runtime.values("library-path")
    return Inputs(line, originals.files, catalog, folders, originals.left_to_driver)
