"""What planning, linking and prelinking share: from inputs to a plan, and a plan to objects."""

import sys
from collections.abc import Container, Iterable, Sequence

from syclink import cache
from syclink.errors import ReportedError
from syclink.plan import explain
from syclink.plan.findings import Finding, finding, some_of
from syclink.plan.model import Plan, Request, Source, Unit
from syclink.plan.planner import plan_link
from syclink.run.builder import Builder, Built
from syclink.run.catalog import Catalog, HostObject
from syclink.run.progress import Progress
from syclink.run.settings import Settings
from syclink.run.world import LinkWorld
from syclink.targets.target import DeviceTarget
from syclink.toolchain import spelling
from syclink.toolchain.compiler import Compiler


class Session:
    def __init__(
        self,
        catalog: Catalog,
        compiler: Compiler,
        settings: Settings,
        folder: str,
        foreign_driver: bool,
        progress: Progress,
    ) -> None:
        self.catalog = catalog
        self.settings = settings
        self.progress = progress
        self.store: cache.Cache = compiler.store
        self.world = LinkWorld(catalog, compiler, settings, self.store, foreign_driver)
        self.builder = Builder(self.world, folder, progress)

    def plan(self, taken: Container[str], exports: bool = False, group: bool = True) -> Plan:
        """`taken` holds the labels of the lazily linked objects that the host link takes."""
        sources = [
            each.source._replace(taken=True) if each.label in taken else each.source
            for each in self.catalog.objects
        ]
        with self.progress.span("read device code"):
            self.world.modules.load(m for source in sources if source.taken for m in source.modules)
        targets = self._named_targets(sources)
        self.world.settings = self.settings._replace(
            device=self.settings.device._replace(targets=targets)
        )
        request = Request(
            sources=sources,
            libraries=self.catalog.libraries,
            targets=targets,
            gen_devices=self.settings.device.gen_devices,
            split=self.settings.device.split,
            shared_linking=self.settings.shared_linking,
            exports=exports,
            guard="--no-stale-guard" not in self.settings.options,
            group=group,
        )
        with self.progress.span("plan"):
            return plan_link(request, self.world)

    def _named_targets(self, sources: list[Source]) -> tuple[DeviceTarget, ...]:
        """A bare triple takes the inputs' architectures, else the compiler's default."""
        present = {module.target for s in sources if s.taken for module in s.modules}
        targets = set()
        for target in self.settings.device.targets:
            found = {each for each in present if target.is_bare and each.family == target.family}
            targets |= found or {spelling.with_default_architecture(self.world.compiler, target)}
        return tuple(sorted(targets))

    def judge(self, findings: Iterable[Finding]) -> None:
        report_findings(findings, self.settings)

    def build(self, units: Sequence[Unit]) -> list[Built]:
        built = self.builder.build(units)
        for messages in dict.fromkeys(result.messages for result in built):
            sys.stderr.write(messages)
        self.judge(
            explain.dropped_kernel(name, home, unit, self.world)
            for unit, result in zip(units, built, strict=True)
            for name, home in unit.kernels
            if name in result.dropped
        )
        return built

    def finish(self, output: str) -> None:
        options = self.settings.options
        if "--summary" in options:
            print(self.progress.summary(output, self.world.modules.parsed), file=sys.stderr)
        if "--trace" in options:
            self.progress.write_trace(options.last("--trace"))


def report_findings(findings: Iterable[Finding], settings: Settings) -> None:
    """Print them, and stop if any is grave enough."""
    judged = settings.policy.apply(findings)
    for each in judged:
        if not each.allowed:
            print(each, file=sys.stderr)
    if settings.policy.fails(judged):
        raise ReportedError


def unusable_objects(objects: Iterable[HostObject], can_use_lto: bool) -> list[Finding]:
    """Findings about linked objects whose device code is out of reach."""
    lto, removed = [], []
    for each in objects:
        if each.lto_host and not (can_use_lto and each.source.modules and not each.name):
            lto.append(each.label)
        elif not each.source.modules and not each.source.prelinked and each.compiled_kernels():
            removed.append(each.label)
    lto_finding = finding(
        "lto-object",
        f"{some_of(lto)} holds host bitcode, not an ELF object",
        lto,
        why="-flto and -ipo objects link only as plain files, by icpx with that flag, and only "
        "without --offload-new-driver",
        fix="compile the SYCL sources without -flto or, on icpx 2025.3, with -ffat-lto-objects",
    )
    removed_finding = finding(
        "device-code-removed",
        f"{some_of(removed)} names kernels but has no device code",
        removed,
        why="a tool such as objcopy, strip or `ld -r` dropped its offload sections",
        fix="link the object as the compiler wrote it",
    )
    return [each for each in (lto_finding, removed_finding) if each.files]
