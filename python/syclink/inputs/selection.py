"""Determines which objects a link includes, and runs the planner on their device code."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from syclink.driver.backend_options import BackendOptions, canonical
from syclink.errors import some_of
from syclink.inputs import trial_link
from syclink.inputs.catalog import HostObject
from syclink.inputs.facts import LinkFacts
from syclink.inputs.host_link import TriedHostLink
from syclink.inputs.reading import Inputs, LinkCommand
from syclink.plan.findings import Finding, finding
from syclink.plan.model import Plan
from syclink.plan.planner import plan_link
from syclink.plan.request import HostLink, Output, OutputKind, Request, Source, Turn
from syclink.progress import Progress
from syclink.settings import Settings
from syclink.targets.target import DeviceTarget
from syclink.toolchain.probe import spelling
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.intel_gpus import gen_devices


class Selection(NamedTuple):
    """A link's plan, and the objects that it was made for."""

    plan: Plan
    linked: list[HostObject]
    """All the objects with device code that the host link includes."""
    forced: list[HostObject]
    """The members that are linked only because the plan needs their host code."""
    findings: list[Finding]


class Selector(NamedTuple):
    """Selects the objects and makes the plan for one link."""

    command: LinkCommand
    inputs: Inputs
    facts: LinkFacts
    settings: Settings
    compiler: Compiler
    progress: Progress

    def select(self, folder: str) -> Selection:
        """Ask the linker which members it takes, and plan for them.

        The plan may need the host code of more members, which may pull in others, so both steps
        repeat until it needs no more.
        """
        command, inputs, policy = self.command, self.inputs, self.settings.policy
        objects = inputs.catalog.objects
        # Without a host link, only the members that go into the output have to be usable.
        usable = [each for each in objects if command.linker or (each.name and each.source.taken)]
        is_separate = command.kind is OutputKind.SEPARATE_LINK  # it leaves the host code alone
        can_use_lto = is_separate or (command.has_sycl_driver and self.settings.has_lto)
        findings = [inputs.left_to_driver] if inputs.left_to_driver else []
        findings += _unusable((each for each in usable if each.lto_host), can_use_lto)
        # A trial link would fail too, and with a worse message.
        can_try = command.linker and not policy.fails(policy.apply(findings))
        forced: list[HostObject] = []
        while True:
            taken = {each.source: each.source.turn for each in forced}
            host = HostLink(archive_groups=inputs.catalog.groups)
            if can_try:
                line = trial_link.with_members(inputs.line, forced, folder)
                trial = trial_link.Trial(command.linker, line, folder)
                host = TriedHostLink(trial, inputs.catalog, folder)
                with self.progress.span("trial link"):
                    taken |= trial.turns(inputs.catalog)
            with self.progress.span("read device code"):
                request = self._request(taken)
            with self.progress.span("plan"):
                plan = plan_link(request, self.facts, host)
            if not plan.host_needs:
                break
            forced += [each for each in objects if each.source in plan.host_needs]
        linked = [each for each in usable if each.source.taken or each.source in taken]
        findings += _unusable((each for each in linked if not each.lto_host), can_use_lto)
        return Selection(plan, linked, forced, [*findings, *plan.findings])

    def _request(self, taken: Mapping[Source, Turn]) -> Request:
        """Describe a link of the plain objects and the `taken` archive members."""
        catalog, settings = self.inputs.catalog, self.settings
        sources = [each.source for each in catalog.objects]
        sources = [s._replace(taken=True, turn=taken[s]) if s in taken else s for s in sources]
        targets = self._named_targets(sources)
        self.facts.prepare(sources, targets)
        sonames = [each.value for each in self.inputs.line.options if each.name in ("soname", "h")]
        return Request(
            sources,
            catalog.libraries,
            self.facts.linked_code(sources),
            Output(self.command.kind, self.command.output, "".join(sonames[-1:])),
            targets,
            settings.images,
            settings.sharing,
            BackendOptions(
                settings.device,
                canonical(settings.options.backend_options),
                canonical(settings.options.profile_options),
                gen_devices(self.compiler, settings.device),
            ),
        )

    def _named_targets(self, sources: Sequence[Source]) -> tuple[DeviceTarget, ...]:
        """Return the named targets, expanding a bare triple to the inputs' architectures."""
        present = {module.target for s in sources if s.taken for module in s.modules}
        targets = set()
        for target in self.settings.device.targets:
            found = {each for each in present if target.is_bare and each.family == target.family}
            targets |= found or {spelling.with_default_architecture(self.compiler, target)}
        return tuple(sorted(targets))


def _unusable(objects: Iterable[HostObject], can_use_lto: bool) -> list[Finding]:
    """Report the objects whose device code cannot be used, because of LTO or stripping."""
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
        why="objects built with -flto or -ipo link only outside archives, when icpx links with "
        "the same flag, and without --offload-new-driver",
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
