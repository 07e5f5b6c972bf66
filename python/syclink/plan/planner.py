"""Plans a link, one device target at a time."""

from collections import Counter

from syclink.cache.keys import key_of
from syclink.formats import summary
from syclink.formats.interface import Offer, guard_symbol
from syclink.plan import conflicts, serving, units
from syclink.plan.model import RUNTIME, Export, Facts, Module, Plan, Request, Unit
from syclink.plan.reach import Reach, Walker
from syclink.plan.resolve import Definition, Resolver
from syclink.targets.target import DeviceTarget


def plan_link(request: Request, facts: Facts) -> Plan:
    """Decide which definitions each kernel gets, and how kernels are divided into units."""
    chosen, findings = serving.choose_modules(request, facts)
    findings += conflicts.kernel_conflicts(chosen, request, facts)
    targets = sorted({module.target for module in chosen})
    parts = [
        _TargetPlan(target, sorted(m for m in chosen if m.target == target), request, facts)
        for target in targets
    ]
    reaches = [reach for part in parts for reach in part.reaches]
    used = {module for reach in reaches for module, _ in (*reach.own, *reach.copied)}
    stateful = {module for reach in reaches for module in reach.state.values()}
    findings += conflicts.compiler_conflicts(used, request, facts)
    calls = {(c.target, c.symbol, c.library.label): c for reach in reaches for c in reach.calls}
    return Plan(
        targets=tuple(part.target for part in parts if part.reaches),
        sources=tuple(s for s in request.sources if s.taken or not used.isdisjoint(s.modules)),
        units=_named_apart([unit for part in parts for unit in part.units]),
        calls=tuple(calls[key] for key in sorted(calls)),
        exports={part.target: part.export for part in parts if part.export},
        # A device global exists only if its owner's host code registers it.
        host_needs=tuple(
            s for s in request.sources if not s.taken and not stateful.isdisjoint(s.modules)
        ),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.walker.notes)),
        findings=(*findings, *(each for part in parts for each in part.walker.findings)),
    )


def _named_apart(all_units: list[Unit]) -> tuple[Unit, ...]:
    seen: Counter[str] = Counter()
    named = []
    for unit in all_units:
        seen[unit.name] += 1
        suffix = f"#{seen[unit.name]}" if seen[unit.name] > 1 else ""
        named.append(unit._replace(name=unit.name + suffix))
    return tuple(named)


class _TargetPlan:
    def __init__(
        self, target: DeviceTarget, modules: list[Module], request: Request, facts: Facts
    ) -> None:
        self.target = target
        self._request = request
        self._facts = facts
        self._resolver = Resolver(target, request, facts)
        self.walker = Walker(self._resolver, request, facts)
        self._definitions = [
            Definition(module, entry)
            for module in modules
            for entry in facts.summary(module).entries.values()
        ]
        self._owners: dict[str, Definition] = {}
        for definition in self._definitions:
            if definition.entry.kind == summary.KERNEL:
                self._owners.setdefault(definition.entry.name, definition)
        self.reaches = [self.walker.walk(owner) for owner in self._owners.values()]
        self.units = self._kernel_units() if self.reaches else []
        self.export = self._plan_export() if request.exports else None

    def _kernel_units(self) -> list[Unit]:
        modules = {module for reach in self.reaches for module, _ in reach.own}
        reasons = sorted({self._facts.summary(module).unsplittable for module in modules} - {""})
        split = self._request.split
        if reasons:
            self.walker.notes.append(f"{self.target} is one unit: it uses {' and '.join(reasons)}")
            # Nothing shows who calls these, and the runtime finds them only in the caller's image.
            unseen = [d for d in self._definitions if d.entry.indirect and self._wins(d)]
            self.reaches += map(self.walker.walk, unseen)
            if summary.VIRTUAL_FUNCTIONS in reasons and split == "auto":
                split = "off"
        if reasons or split == "off":
            parts = [list(self.reaches)]
        else:
            parts = units.partition(self.target, self.reaches, self._request)
        self._keep_idle_state(parts)
        return [units.unit_of(self.target, part, split, self._facts) for part in parts]

    def _wins(self, definition: Definition) -> bool:
        module, entry = definition
        return self._resolver.resolve(entry.name, module.position) == definition

    def _keep_idle_state(self, parts: list[list[Reach]]) -> None:
        """Give a unit the device globals that no kernel uses, since the host may copy them."""
        used = {name for reach in self.reaches for _, name in reach.state}
        homes = {reach.own[0].module: part for part in parts for reach in part}
        for definition in self._definitions:
            module, entry = definition
            idle = entry.kind == summary.VARIABLE and entry.state and entry.name not in used
            if idle and entry.linkage != summary.ODR and self._wins(definition):
                homes.get(module, parts[0]).append(self.walker.walk(definition))

    def _plan_export(self) -> Export | None:
        exported = [d for d in self._definitions if d.entry.exported and self._wins(d)]
        reaches = [self.walker.walk(definition) for definition in exported]
        self.reaches += reaches
        guards = {reach.own[0].entry.name: self._guard(reach) for reach in reaches}
        kernels = {
            name: conflicts.print_of(entry, self._facts.summary(module))
            for name, (module, entry) in self._owners.items()
        }
        if not guards and not kernels:
            return None
        code = units.code_of(self.target, reaches, self._facts) if reaches else None
        return Export(Offer(guards, kernels, self._export_at_run_time(reaches)), code)

    def _guard(self, reach: Reach) -> str:
        if not self._request.guard:
            return ""
        digests = (entry.digest for _, entry in (*reach.own, *reach.copied))
        return guard_symbol(reach.own[0].entry.name, key_of(str(self.target), *digests))

    def _export_at_run_time(self, reaches: list[Reach]) -> bool:
        if self._request.shared_linking != RUNTIME or not reaches:
            return False
        if obstacle := self._facts.toolchain.runtime_linking_obstacle(self.target):
            self.walker.notes.append(f"{self.target} is exported for copying only: {obstacle}")
            return False
        callable_ = [r for r in reaches if r.own[0].entry.kind == summary.FUNCTION and not r.state]
        if callable_:
            unit = units.unit_of(self.target, callable_, "off", self._facts)
            exports = tuple(sorted(reach.own[0].entry.name for reach in callable_))
            self.units.append(unit._replace(name=f"{self.target}/exports", exports=exports))
        return True
