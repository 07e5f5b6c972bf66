"""Runs the phases of planning a link."""

from collections.abc import Sequence

from syclink.plan.binding.serving import choose_targets
from syclink.plan.binding.target import BoundTarget, bind_targets
from syclink.plan.checks.run import run_checks
from syclink.plan.checks.subject import PlannedLink
from syclink.plan.model import Call, Plan
from syclink.plan.request import Facts, HostLink, Module, OutputKind, Request, Source
from syclink.plan.units.batches import form_batches
from syclink.plan.units.interface import exports_of, kernel_record_of
from syclink.plan.units.options import UnitOptions
from syclink.summary import DeviceGlobal


def plan_link(request: Request, facts: Facts, host: HostLink) -> Plan:
    """Decide which definitions each kernel gets, and how kernels are divided into units."""
    served = choose_targets(request, facts)
    chosen = [module for each in served for module in each.modules]
    request = _without_other_targets(request, set(chosen))
    bound = bind_targets(chosen, request, facts, host)
    options = UnitOptions(chosen, request, facts)
    used = set[Module]().union(*(each.linked_modules for each in bound))
    plan = Plan(
        targets=tuple(each.target for each in bound if each.linked or each.finished),
        sources=tuple(s for s in request.sources if s.taken or not used.isdisjoint(s.modules)),
        batches=form_batches(bound, options, request),
        calls=_calls(bound),
        exports=exports_of(bound, request),
        record=kernel_record_of(bound, request),
        device_globals=_device_globals(used.union(chosen), facts),
        state_libraries=tuple(e for e in request.libraries if _has_state(bound, e.modules)),
        shares_state=request.output.kind is OutputKind.SHARED_LIBRARY
        and any(each.shares_state(host) for each in bound),
        interposable=dict(pair for each in bound for pair in each.interposable_copies()),
        host_needs=_host_needs(bound, request.sources),
        notes=tuple(dict.fromkeys(note for each in bound for note in each.notes())),
        named_targets=tuple(sorted(request.targets)),
        already_linked=request.replaced_kernels(),
    )
    link = PlannedLink(plan, request, facts, host, served, chosen, used, bound, options)
    return plan._replace(findings=run_checks(link))


def _without_other_targets(request: Request, chosen: set[Module]) -> Request:
    """Leave out the finished images whose targets are not linked."""
    linked = [code for code in request.linked if code.module is None or code.module in chosen]
    return request._replace(linked=linked)


def _calls(bound: Sequence[BoundTarget]) -> tuple[Call, ...]:
    """List the output's device calls into shared libraries, each once."""
    calls = {
        (call.target, call.symbol, call.library.label): call
        for each in bound
        for node, call in each.graph.calls.items()
        if node in each.linked
    }
    return tuple(calls[key] for key in sorted(calls))


def _device_globals(modules: set[Module], facts: Facts) -> frozenset[DeviceGlobal]:
    return frozenset(each for m in modules for each in facts.summary(m).device_globals.values())


def _has_state(bound: Sequence[BoundTarget], modules: Sequence[Module]) -> bool:
    """Say whether the output uses a mutable variable of any of these modules."""
    return any(not each.state_owners.isdisjoint(modules) for each in bound)


def _host_needs(bound: Sequence[BoundTarget], sources: Sequence[Source]) -> tuple[Source, ...]:
    """List the members to add to the host link: only host code can register a device global."""
    return tuple(each for each in sources if not each.taken and _has_state(bound, each.modules))
