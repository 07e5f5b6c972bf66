"""Words the findings about one device reference or kernel."""

from collections.abc import Callable
from typing import NamedTuple

from syclink.formats import summary
from syclink.formats.summary import Chain, Summary
from syclink.formats.symbols import base_name, demangle
from syclink.plan.findings import Finding, finding, some_of
from syclink.plan.model import Facts, Module, Request, Toolchain, Unit
from syclink.plan.resolve import Definition
from syclink.targets.target import DeviceTarget, names


class Route(NamedTuple):
    """The calls that lead from a kernel or an export to a symbol."""

    start: Definition
    chain: Chain

    def extend(self, chain: Chain) -> "Route":
        return Route(self.start, self.chain + chain)

    @property
    def end(self) -> str:
        return demangle(self.chain[-1] if self.chain else self.start.entry.name)

    @property
    def file(self) -> str:
        return self.start.module.label

    def __str__(self) -> str:
        entry = self.start.entry
        role = "kernel" if entry.kind == summary.KERNEL else "export"
        first = f"{role} {demangle(entry.name)} ({self.file})"
        return " -> ".join((first, *map(demangle, self.chain)))


def undefined(route: Route, target: DeviceTarget, request: Request, facts: Facts) -> Finding:
    symbol = route.chain[-1]
    elsewhere: dict[str, list[DeviceTarget]] = {}
    for module in (module for source in request.sources for module in source.modules):
        if facts.may_define(module, symbol) and symbol in facts.summary(module).entries:
            elsewhere.setdefault(module.label, []).append(module.target)
    for library in request.libraries:
        for offered, offer in library.interface.offers.items() if library.interface else ():
            if symbol in offer.exports:
                elsewhere.setdefault(library.label, []).append(offered)

    if elsewhere:
        label, targets = next(iter(elsewhere.items()))
        found_in = f"{label}, for {names(targets)} only"
        fix = f"build {label} for {target} too, or drop that target here"
    else:
        host = next((lib for lib in request.libraries if facts.defines_on_host(lib, symbol)), None)
        if host and not host.interface:
            return finding(
                "no-device-interface",
                f"{route.end} is in {host.label}, which exports no device code for {target}",
                [route.file, host.label],
                needed_by=str(route),
                why="it was linked without Syclink, or with --no-device-interface, or not as SYCL",
                fix=f"compile {host.label} as SYCL and link it with Syclink, or link it statically",
            )
        found_in = f"{host.label}, for the host only" if host else ""
        fix = "define it with SYCL_EXTERNAL in a SYCL source, and link that source or its library"
    return finding(
        "undefined-device-symbol",
        f"{route.end} has no device code for {target}",
        [route.file, *elsewhere],
        needed_by=str(route),
        found_in=found_in,
        fix=fix,
    )


def duplicate(route: Route, rivals: list[Definition]) -> Finding:
    labels = [rival.module.label for rival in rivals]
    return finding(
        "duplicate-device-symbol",
        f"{route.end} has more than one device definition",
        labels,
        needed_by=str(route),
        found_in=", ".join(labels),
        fix="keep one definition, or make them static",
    )


def missing_builtin(route: Route, target: DeviceTarget, toolchain: Toolchain) -> Finding:
    feature, others = toolchain.describe_builtin(route.chain[-1])
    name = base_name(route.chain[-1])
    return finding(
        "missing-builtin",
        f"this compiler has no {name} for {target}",
        [route.file],
        feature=feature,
        needed_by=str(route),
        found_for=", ".join(others),
        fix=f"avoid it on {target}, define it yourself with SYCL_EXTERNAL, or drop that target",
    )


def shared_state(route: Route, library: str) -> Finding:
    return finding(
        "shared-device-state",
        f"{route.end} is mutable device state that belongs to {library}",
        [route.file, library],
        needed_by=str(route),
        why="this kernel would get a second variable, apart from the library's",
        fix="pass a pointer to the data instead, move the kernel into the library, or link "
        "both from plain objects",
    )


def hidden_guard(symbol: str, library: str) -> Finding:
    return finding(
        "unguarded-copy",
        f"the copy of {demangle(symbol)} can go stale unnoticed: {library} hides its guard symbols",
        [library],
        fix="let the library export __syclink_guard_*, or link with --no-stale-guard",
    )


def dropped_kernel(
    name: str, home: Module, unit: Unit, summary_of: Callable[[Module], Summary]
) -> Finding:
    target = unit.code.target
    helpers = [
        summary_of(module).entries[root] for module, roots in unit.code.slices for root in roots
    ]
    aspects = summary_of(home).entries[name].aspects or [
        aspect for entry in helpers if entry.kind != summary.KERNEL for aspect in entry.aspects
    ]
    uses = f"the aspects that it uses ({some_of(aspects)})" if aspects else "what it requires"
    return finding(
        "kernel-dropped",
        f"kernel {demangle(name)} ({home.label}) was left out for {target}",
        [home.label],
        why=f"{target} does not offer all of {uses}",
        fix="avoid the feature, or launch the kernel only where it is offered and allow this",
    )
