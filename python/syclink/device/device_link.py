"""Connects the components of a device link, for final links, prelinking and compiles."""

from collections.abc import Callable

from syclink.device.builder import Builder
from syclink.driver.device_flags import UnitKind
from syclink.inputs.catalog import Catalog
from syclink.inputs.facts import LinkFacts
from syclink.inputs.selection import Selector
from syclink.inputs.summaries import Summaries
from syclink.progress import Progress
from syclink.settings import Settings
from syclink.toolchain.link.device_linker import DeviceLinker
from syclink.toolchain.link.pipeline import Pipeline
from syclink.toolchain.probe.compiler import Compiler


class DeviceLink:
    """Sets up a selector that plans a catalog's device code, and a builder for that plan."""

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings,
        compiler: Compiler,
        folder: str,
        progress: Progress,
        pipeline_of: Callable[[UnitKind], Pipeline],
    ) -> None:
        cache = compiler.cache
        self.summaries = Summaries(catalog.code, cache, lambda: compiler, settings.jobs, progress)
        linker = DeviceLinker(compiler, pipeline_of)
        facts = LinkFacts(catalog, self.summaries, compiler, linker)
        self.selector = Selector(catalog, facts, settings, compiler, progress)
        self.builder = Builder(self.summaries, compiler, linker, settings, folder, progress)
