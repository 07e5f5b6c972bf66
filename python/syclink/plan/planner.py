"""Plans a link, one device target at a time."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from syclink import summary
from syclink.formats.stored.interface import Offer
from syclink.plan import conflicts, device_globals, prelinked, separate_links, serving, units
from syclink.plan.backend_options import UnitOptions
from syclink.plan.binding import Binder
from syclink.plan.device_globals import Storage
from syclink.plan.exports import Exports
from syclink.plan.graph import CallGraph
from syclink.plan.kernel_conflicts import conflicts_in_link
from syclink.plan.model import (
    Batch,
    Code,
    Definition,
    Export,
    Facts,
    HostLink,
    Module,
    Plan,
    Request,
    Slice,
    Unit,
)
from syclink.plan.routes import findings_under
from syclink.plan.virtual_functions import with_own_names
from syclink.targets.target import AMD_GPU, NVIDIA_GPU, SPIR64, DeviceTarget

_MERGED = (NVIDIA_GPU, AMD_GPU)  # these vendors' architectures share images
_UNCALLED_FUNCTIONS = "functions that no kernel calls"


def plan_link(request: Request, facts: Facts, host: HostLink) -> Plan:
    """Decide which definitions each kernel gets, and how kernels are divided into units."""
    chosen, findings = serving.choose_modules(request, facts)
    findings += conflicts_in_link(chosen, request, facts)
    findings += separate_links.faults(request)
    options = UnitOptions(chosen, request, facts)
    findings += options.processor_findings()
    parts = [
        _TargetPlan(
            target, sorted(m for m in chosen if m.target == target), request, facts, host, options
        )
        for target in sorted({module.target for module in chosen})
    ]
    together = [[part] for part in parts if part.graph.target.family not in _MERGED]
    together += [[part for part in parts if part.graph.target.family == each] for each in _MERGED]
    batches = [batch for each in together for batch in _kernel_batches(each, request)]
    batches += [(unit,) for part in parts for unit in part.other_units()]
    used = {part.graph.modules[node] for part in parts for node in part.linked}
    stateful = {part.graph.modules[node] for part in parts for node in part.used & part.graph.state}
    findings += conflicts.shared_prefixes(used.union(chosen), request, facts)
    findings += conflicts.compiler_conflicts(used, request, facts)
    storages = [each for part in parts for each in part.storages()]
    storages += separate_links.storages(request)
    findings += device_globals.doubled_in_link(storages, request, facts)
    copied = {part.graph.modules[n] for part in parts for n in part.used & part.graph.copied_state}
    calls = {
        (call.target, call.symbol, call.library.label): call
        for part in parts
        for node, call in part.graph.calls.items()
        if node in part.linked
    }
    exports = {part.graph.target: export for part in parts if (export := part.export())}
    notes = [note for part in parts for note in part.notes()]
    return Plan(
        targets=tuple(part.graph.target for part in parts if part.linked or part.finished),
        sources=tuple(s for s in request.sources if s.taken or not used.isdisjoint(s.modules)),
        batches=_with_unique_names(sorted(batches, key=lambda batch: batch[0].code.target)),
        calls=tuple(calls[key] for key in sorted(calls)),
        exports=exports,
        record={} if request.exports else {part.graph.target: part.offer() for part in parts},
        device_globals=frozenset(
            each
            for module in used.union(chosen)
            for each in facts.summary(module).device_globals.values()
        ),
        state_libraries=tuple(e for e in request.libraries if not copied.isdisjoint(e.modules)),
        shares_state=any(part.shares_state() for part in parts)
        or bool(separate_links.variables(request)),
        # A device global exists only if its owner's host code registers it.
        host_needs=tuple(
            s for s in request.sources if not s.taken and not stateful.isdisjoint(s.modules)
        ),
        notes=tuple(dict.fromkeys(notes)),
        findings=(*findings, *(each for part in parts for each in part.findings)),
        named_targets=tuple(sorted(request.targets)),
        already_linked=request.already_linked,
    )


def _kernel_batches(targets: Sequence["_TargetPlan"], request: Request) -> list[Batch]:
    """Divide the kernels in the same way for all of these targets, and make a batch per part."""
    kernels = [each.kernels for each in targets]
    if request.split == "off" or any(each.unsplittable for each in targets):
        parts = [units.Part(list(dict.fromkeys(name for each in kernels for name in each.nodes)))]
    else:
        parts = units.partition(kernels, request)
    rows = zip(*(each.kernel_units(parts) for each in targets), strict=True)
    return [batch for row in rows if (batch := tuple(filter(None, row)))]


def _with_unique_names(batches: list[Batch]) -> tuple[Batch, ...]:
    seen: Counter[str] = Counter()

    def named(unit: Unit) -> Unit:
        seen[unit.name] += 1
        return unit._replace(name=f"{unit.name}#{seen[unit.name]}") if seen[unit.name] > 1 else unit

    return tuple(tuple(map(named, batch)) for batch in batches)


def _is_linked(finished: summary.Summary, request: Request) -> bool:
    return bool(finished.kernels) and request.already_linked.issuperset(finished.kernels)


class _TargetPlan:
    """Finds what one target's kernels and exports reach, starting from its chosen `modules`."""

    def __init__(
        self,
        target: DeviceTarget,
        modules: list[Module],
        request: Request,
        facts: Facts,
        host: HostLink,
        options: UnitOptions,
    ) -> None:
        self._request = request
        self._facts = facts
        self.graph = graph = CallGraph(Binder(target, request, facts, host), request, facts)
        self.finished = [
            module
            for module in modules
            if facts.summary(module).finished and not _is_linked(facts.summary(module), request)
        ]
        self._modules = [module for module in modules if not facts.summary(module).finished]
        owners: dict[str, int] = {}
        for module in self._modules:
            for name in facts.summary(module).kernels:
                if name not in request.already_linked:
                    owners.setdefault(name, graph.node(module, name))
        self.kernels = units.Kernels(graph, owners, options)

        self.used = graph.reached(owners.values())
        """These are the nodes that kernels and exports can reach."""
        self.unsplittable = self._obstacles()
        """These are the reasons why all the kernels must be one unit, as in the compiler's link."""
        self._implicit = self._implicit_roots() if owners else []
        self._exports = Exports(graph, self._modules, request, host) if request.exports else None
        roots = [*owners.values(), *self._implicit, *(self._exports.roots if self._exports else ())]
        graph.reached(roots, self.used)
        self.linked = graph.linked_with(self.used)
        self.findings = findings_under(graph, roots) if graph.faults else []
        self._image_scope = device_globals.image_scope_users(graph, owners.values())
        self._copies = device_globals.owners_of_copies(graph, self.used, request)
        self.findings += device_globals.confused(graph, self._copies, request, host)
        self.findings += self._exports.findings() if self._exports else ()
        if any(source.prelinked for source in request.sources):
            self.findings += prelinked.mismatches(graph, request, self._one_image_needs())

    def _obstacles(self) -> list[str]:
        reasons = {_UNCALLED_FUNCTIONS} if self._request.keeps_functions else set()
        for module in {self.graph.modules[node] for node in self.used}:
            reason = self._facts.summary(module).unsplittable
            # A library's virtual functions and sanitizer stay in its own images.
            is_copy = module.serial in self.graph.copied_from
            if not (is_copy and reason in (summary.VIRTUAL_FUNCTIONS, summary.SANITIZER)):
                reasons.add(reason)
        return sorted(reasons - {""})

    def _implicit_roots(self) -> list[int]:
        """List the symbols that must be linked even though no kernel refers to them.

        The runtime looks for an indirectly called function only in its caller's image, and the host
        may copy to a device global that no kernel uses.
        """
        roots, stored = [], separate_links.variables(self._request)
        for module in self._modules:
            known = self._facts.summary(module)
            for name, symbol in known.symbols.items():
                is_idle_state = symbol.state and symbol.linkage not in summary.ODR
                if is_idle_state and name in known.device_globals:
                    is_idle_state = known.device_globals[name].unique_id not in stored
                is_kept = self._request.keeps_functions and symbol.marked
                is_wanted = is_idle_state or is_kept or (symbol.indirect and self.unsplittable)
                if is_wanted and self.graph.binder.bind(name) == Definition(module, symbol):
                    roots.append(self.graph.node(module, name))
        return [
            root for root in roots if root not in self.used or self.graph.symbols[root].indirect
        ]

    def kernel_units(self, parts: list[units.Part]) -> list[Unit | None]:
        """Make a unit from each part's kernels, or None if this target has none of them."""
        graph, split = self.graph, self._request.split
        if summary.VIRTUAL_FUNCTIONS in self.unsplittable and split == "auto":
            # One image suits virtual functions best, but it would merge the sources' library state.
            # The runtime links a SPIR-V image with other files', and so merges their state too.
            most = 0 if graph.target == SPIR64 else 1
            users = self.kernels.using_library_state().values()
            if all(len(set(map(self.kernels.source_of, names))) <= most for names in users):
                split = "off"
        roots = [self.kernels.among(part.kernels) for part in parts]
        origins = {graph.modules[node]: each for each in roots for node in each}
        for node in self._implicit:
            origins.get(graph.modules[node], next(filter(None, roots))).append(node)
        return [
            self._unit(each, split)._replace(is_piece=part.is_piece) if each else None
            for each, part in zip(roots, parts, strict=True)
        ]

    def _unit(self, roots: list[int], split: str) -> Unit:
        unit = units.unit_of(self.graph, roots, split)
        origins = dict.fromkeys(module for _, module in unit.kernels)
        unit = unit._replace(backend_options=self.kernels.options.of_unit(origins))
        self.findings += self.kernels.options.findings(origins)
        if self._is_linked_at_run_time:
            unit = unit._replace(code=with_own_names(unit, self.graph, roots, self._request))
        if not self._request.prelinking:
            return unit
        return unit._replace(record=prelinked.record_of(self.graph, roots, self._one_image_needs()))

    @cached_property
    def _is_linked_at_run_time(self) -> bool:
        """Say whether the runtime may link any unit. If not, no unit needs a second walk."""
        graph = self.graph
        return graph.target == SPIR64 and any(graph.symbols[n].indirect for n in self.linked)

    def _one_image_needs(self) -> list[str]:
        """Name what these kernels would share with a prelinked archive's, were they one image."""
        needs = [name for name, users in self.kernels.using_library_state().items() if users]
        needs = needs if self._request.prelinking or self._request.split == "off" else []
        # The runtime links virtual functions between SPIR-V images, but not between others.
        is_closed = summary.VIRTUAL_FUNCTIONS in self.unsplittable and self.graph.target != SPIR64
        return needs + [summary.VIRTUAL_FUNCTIONS] * is_closed

    def other_units(self) -> list[Unit]:
        """Return the units for already linked images, and for exports to the SYCL runtime."""
        found = []
        for module in self.finished:
            known = self._facts.summary(module)
            code = Code(module.target, (Slice(module, {}),), digest=known.context)
            kernels = tuple((name, module) for name in known.kernels)
            name = f"{module.target}/{module.label.rpartition('/')[2]}"
            found.append(Unit(name, code, kernels, "auto", 0, 0, finished=True))
        return found + (self._exports.runtime_units() if self._exports else [])

    def storages(self) -> list[Storage]:
        """List where this target's image-scope variables are stored. Users share one unit."""
        graph, found = self.graph, []
        for unique_id, users in self._image_scope.items():
            label = min(graph.modules[self.kernels.nodes[name]] for name in users).label
            found.append(Storage(label, graph.target, {unique_id: users}))
        for module in self.finished:
            users_of = device_globals.users_in_images(self._facts.summary(module))
            found.append(Storage(module.label, graph.target, users_of))
        return found

    def shares_state(self) -> bool:
        """Say whether kernels use a device global that is a library's, or that is inline."""
        graph = self.graph
        if not graph.state and not graph.copied_state:
            return False
        used = graph.reached(self.kernels.nodes.values())
        inline = (n for n in used & graph.state if graph.symbols[n].linkage in summary.ODR)
        return any(map(graph.is_shareable, inline)) or not used.isdisjoint(graph.copied_state)

    def offer(self) -> Offer:
        """Describe this target's kernels, for later links and for `syclink check`."""
        summaries = map(self._facts.summary, reversed((*self._modules, *self.finished)))
        # Of two kernels with one name, the first is linked.
        kernels = {name: kernel for each in summaries for name, kernel in each.kernels.items()}
        for name in separate_links.kernels_without(self.graph.target, self._request):
            kernels.pop(name, None)
        users = {name: found for each in self.storages() for name, found in each.users.items()}
        return Offer({}, kernels, False, image_scope=users)

    def export(self) -> Export | None:
        if not self._exports:
            return None
        prefixes = {
            prefix: self._facts.object_digest(module)
            for module in (*self._modules, *self.finished)
            for prefix in self._facts.summary(module).prefixes
        }
        copies = ((self.graph.device_global(node), owner) for node, owner in self._copies.items())
        owners = {known.unique_id: owner for known, owner in copies if known}
        return self._exports.export(self.offer()._replace(prefixes=prefixes, owners=owners))

    def notes(self) -> list[str]:
        notes = [note for node, note in sorted(self.graph.notes.items()) if node in self.linked]
        if self.unsplittable:
            reasons = " and ".join(self.unsplittable)
            notes.append(f"{self.graph.target} is one unit: it uses {reasons}")
        return notes + ([self._exports.note] if self._exports and self._exports.note else [])
