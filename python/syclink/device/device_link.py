"""Connects the components of a device link, for both final links and prelinking."""

from syclink.device.builder import Builder
from syclink.inputs.catalog import Catalog
from syclink.inputs.facts import LinkFacts
from syclink.inputs.selection import Selector
from syclink.inputs.summaries import Summaries
from syclink.progress import Progress
from syclink.settings import Settings
from syclink.toolchain.link.device_linker import DeviceLinker
from syclink.toolchain.probe.compiler import Compiler


class DeviceLink:
    """Sets up a selector that plans a catalog's device code, and a builder for that plan.

    `foreign_driver` says that the flags may have been written for another compiler, such as g++.
    """

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings,
        compiler: Compiler,
        folder: str,
        progress: Progress,
        foreign_driver: bool,
    ) -> None:
        cache = compiler.cache
        self.summaries = Summaries(catalog.code, cache, lambda: compiler, settings.jobs, progress)
        linker = DeviceLinker(compiler, settings.device, foreign_driver)
        facts = LinkFacts(catalog, self.summaries, compiler, linker)
        self.selector = Selector(catalog, facts, settings, compiler, progress)
        self.builder = Builder(self.summaries, compiler, linker, settings, folder, progress)
