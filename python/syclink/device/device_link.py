"""Sets up a device link, from reading its inputs to its plan."""

from functools import partial

from syclink.device.builder import Builder
from syclink.inputs.facts import LinkFacts
from syclink.inputs.reading import LinkCommand, read_inputs
from syclink.inputs.selection import Selector
from syclink.inputs.summaries import Summaries
from syclink.progress import Progress
from syclink.settings import Settings
from syclink.toolchain.link.device_linker import DeviceLinker
from syclink.toolchain.link.pipeline import pipeline_for
from syclink.toolchain.probe.compiler import Compiler


class DeviceLink:
    """One link's inputs and plan, and a builder for its units. Temporary files go into `folder`."""

    def __init__(
        self,
        command: LinkCommand,
        settings: Settings,
        compiler: Compiler,
        folder: str,
        progress: Progress,
    ) -> None:
        self.command, self.settings, self.compiler = command, settings, compiler
        self.folder, self.progress = folder, progress
        with progress.span("read inputs"):
            self.inputs = read_inputs(command, settings, compiler, folder)
        catalog, cache = self.inputs.catalog, compiler.cache
        self.summaries = Summaries(catalog.code, cache, lambda: compiler, settings.jobs, progress)
        by_flags = partial(pipeline_for, compiler, settings.device, not command.has_sycl_driver)
        linker = DeviceLinker(compiler, lambda unit: command.pipeline or by_flags(unit))
        facts = LinkFacts(catalog, self.summaries, compiler, linker)
        selector = Selector(command, self.inputs, facts, settings, compiler, progress)
        self.selection = selector.select(folder)
        self.plan = self.selection.plan
        self.builder = Builder(
            self.summaries, compiler, linker, settings, folder, progress, command.output
        )
