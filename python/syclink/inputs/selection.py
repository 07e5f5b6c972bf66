"""Determines which objects a link includes, and runs the planner on their device code."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from syclink.driver import flag_table
from syclink.errors import some_of
from syclink.formats.stored.interface import library_name
from syclink.inputs import trial_link
from syclink.inputs.catalog import Catalog, HostObject
from syclink.inputs.facts import LinkFacts
from syclink.inputs.host_link import TriedHostLink
from syclink.inputs.reading import Inputs, LinkCommand
from syclink.inputs.unused_options import unused_options
from syclink.linkline import ld
from syclink.plan.findings import Finding, finding
from syclink.plan.model import HostLink, Plan, Request, Source, Turn
from syclink.plan.planner import plan_link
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
    """These are all the objects with device code that the host link includes."""
    forced: list[HostObject]
    """These members are linked only because the plan needs their host code."""
    findings: list[Finding]


class Selector(NamedTuple):
    """Selects the objects and makes the plan for one set of input files."""

    catalog: Catalog
    facts: LinkFacts
    settings: Settings
    compiler: Compiler
    progress: Progress

    def select(self, command: LinkCommand, inputs: Inputs, folder: str) -> Selection:
        """Ask the linker which members it takes, and plan for them.

        The plan may need the host code of more members, which may pull in others, so both steps
        repeat until it needs no more.
        """
        policy, objects = self.settings.policy, self.catalog.objects
        is_separate = command.caller.is_separate_device_link  # it leaves the host code alone
        has_lto = command.has_sycl_driver and self.settings.has_flag(flag_table.LTO)
        can_use_lto = has_lto or is_separate
        findings = [inputs.left_to_driver] if inputs.left_to_driver else []
        findings += unusable_objects((each for each in objects if each.lto_host), can_use_lto)
        will_fail = policy.fails(policy.apply(findings))  # the trial link would fail too
        exports = inputs.line.shared and self.settings.options.device_interface and not is_separate
        sonames = (each.value for each in inputs.line.options[::-1] if each.name in ("soname", "h"))
        name = library_name(next(sonames, ""), inputs.line.output)
        forced: list[HostObject] = []
        while True:
            taken = {each.source: each.source.turn for each in forced}
            host = HostLink()
            if not will_fail:
                line = trial_link.with_members(inputs.line, forced, folder)
                trial = trial_link.Trial(command.linker, line, folder)
                host = TriedHostLink(trial, self.catalog, folder)
                with self.progress.span("trial link"):
                    taken |= trial.turns(self.catalog)
            request = self.request(taken)._replace(
                exports=exports,
                name=name,
                linker=ld.flavour_of(command.linker),
                prelinking=is_separate,
            )
            plan = self.plan(request, host)
            if not plan.host_needs:
                break
            forced += [each for each in objects if each.source in plan.host_needs]
        linked = [each for each in objects if each.source.taken or each.source in taken]
        findings += unusable_objects((each for each in linked if not each.lto_host), can_use_lto)
        findings += unused_options(self.settings, request, self.facts, plan, inputs.line.output)
        return Selection(plan, linked, forced, [*findings, *plan.findings])

    def request(self, taken: Mapping[Source, Turn]) -> Request:
        """Describe a link of the plain objects and the `taken` archive members."""
        sources = [each.source for each in self.catalog.objects]
        sources = [s._replace(taken=True, turn=taken[s]) if s in taken else s for s in sources]
        separate_links = [
            each.separate_link()
            for each, source in zip(self.catalog.objects, sources, strict=True)
            if each.is_separate_link and source.taken
        ]
        return Request(
            sources=sources,
            libraries=self.catalog.libraries,
            targets=self._named_targets(sources),
            gen_devices=gen_devices(self.compiler, self.settings.device),
            split=self.settings.device.split,
            keeps_functions=self.settings.has_flag(flag_table.KEEPS_FUNCTIONS),
            shared_linking=self.settings.shared_linking,
            guard=self.settings.options.stale_guard,
            hidden_exports=self.settings.options.hidden_exports,
            archive_groups=self.catalog.groups,
            separate_links=separate_links,
            already_linked=frozenset[str]().union(*(each.kernels for each in separate_links)),
            backend_options=self.settings.options.backend_options,
            profile_options=self.settings.options.profile_options,
            compresses=self.settings.has_flag(flag_table.COMPRESSES),
        )

    def plan(self, request: Request, host: HostLink) -> Plan:
        with self.progress.span("read device code"):
            self.facts.prepare(request)
        with self.progress.span("plan"):
            return plan_link(request, self.facts, host)

    def _named_targets(self, sources: Sequence[Source]) -> tuple[DeviceTarget, ...]:
        """Return the named targets, expanding a bare triple to the inputs' architectures."""
        present = {module.target for s in sources if s.taken for module in s.modules}
        targets = set()
        for target in self.settings.device.targets:
            found = {each for each in present if target.is_bare and each.family == target.family}
            targets |= found or {spelling.with_default_architecture(self.compiler, target)}
        return tuple(sorted(targets))


def unusable_objects(objects: Iterable[HostObject], can_use_lto: bool) -> list[Finding]:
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
