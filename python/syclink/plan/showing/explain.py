"""Writes the messages of the findings that concern one device reference or kernel."""

from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple, TypeVar

from syclink import summary
from syclink.errors import some_of
from syclink.formats.images.launch import EFFECTS
from syclink.formats.images.rivals import Rivalry
from syclink.formats.short_names import short_name, short_names
from syclink.formats.symbol_names import base_name
from syclink.plan.findings import Finding, finding
from syclink.plan.model import Batch, Unit
from syclink.plan.request import Definition, Facts, Module, Request
from syclink.summary import Summary
from syclink.targets.target import DeviceTarget, names
from syclink.toolchain.libraries.builtins import feature_of
from syclink.toolchain.libraries.opencl_builtins import resembles_builtin
from syclink.toolchain.libraries.supplied import advice_for

Step = TypeVar("Step", bound=Hashable)
_DEFINE_IT = "define it with SYCL_EXTERNAL in a SYCL source, and link that source or its library"


def chain_to(end: Step, callers: Mapping[Step, Step | None]) -> tuple[Step, ...]:
    """Return the call chain that ends at `end`, outermost caller first."""
    chain = [end]
    while (caller := callers[chain[-1]]) is not None:
        chain.append(caller)
    return tuple(reversed(chain))


class Route(NamedTuple):
    """The calls that lead from a kernel or an export to a symbol."""

    start: Definition
    chain: tuple[str, ...]

    @property
    def end(self) -> str:
        return short_name(self.symbol)

    @property
    def symbol(self) -> str:
        return self.chain[-1] if self.chain else self.start.symbol.name

    @property
    def file(self) -> str:
        return self.start.module.label

    def __str__(self) -> str:
        symbol = self.start.symbol
        role = "kernel" if symbol.kind == summary.KERNEL else "export"
        first = f"{role} {short_name(symbol.name)} ({self.file})"
        return " -> ".join((first, *map(short_name, self.chain)))


def undefined(target: DeviceTarget, request: Request, facts: Facts, route: Route) -> Finding:
    symbol = route.chain[-1]
    elsewhere: dict[str, list[DeviceTarget]] = {}
    for module in (module for source in request.sources for module in source.modules):
        if symbol in facts.may_define(module) and facts.summary(module).defines(symbol):
            elsewhere.setdefault(module.label, []).append(module.target)
    for library in request.libraries:
        for offered, offer in library.interface.offers.items() if library.interface else ():
            if symbol in offer.exports:
                elsewhere.setdefault(library.label, []).append(offered)

    if advice := advice_for(symbol):
        found_in, fix = "", advice
    elif elsewhere:
        label, targets = next(iter(elsewhere.items()))
        found_in = f"{label}, for {names(targets)} only"
        fix = f"build {label} for {target} too, or drop that target here"
    else:
        host = next((lib for lib in request.libraries if facts.defines_on_host(lib, symbol)), None)
        if host and not host.interface and not resembles_builtin(symbol):
            return finding(
                "no-device-interface",
                f"{route.end} is in {host.label}, which exports no device code for {target}",
                [route.file, host.label],
                symbol=route.symbol,
                needed_by=str(route),
                why="it was linked without Syclink, or with --no-device-interface, or not as SYCL",
                fix=f"compile {host.label} as SYCL and link it with Syclink, or link it statically",
            )
        found_in = f"{host.label}, for the host only" if host else ""
        fix = _DEFINE_IT
        if resembles_builtin(symbol):
            fix += f"; if the device has it as a builtin, --allow undefined-device-symbol:{symbol}"
    return finding(
        "undefined-device-symbol",
        f"{route.end} has no device code for {target}",
        [route.file, *elsewhere],
        symbol=route.symbol,
        needed_by=str(route),
        found_in=found_in,
        fix=fix,
    )


def undefined_in_image(symbol: str, unit: Unit, summary_of: Callable[[Module], Summary]) -> Finding:
    """Report a symbol that the plan expected the backend to supply, but the image lacks."""
    symbol, target = symbol.removesuffix(unit.code.suffix), unit.code.target
    for module in (piece.module for piece in (*unit.code.slices, *unit.code.copied)):
        if (known := summary_of(module).symbols.get(symbol)) and known.indirect:
            return finding(
                "undefined-device-symbol",
                f"the virtual function {short_name(symbol)} is missing from a {target} image",
                [module.label],
                symbol=symbol,
                why="a kernel constructs its class in a function of another source, "
                "and the compiler splits such a kernel from the virtual functions",
                fix="link with -fsycl-device-code-split=off",
            )
    route = _route_in(unit, symbol, summary_of)
    return finding(
        "undefined-device-symbol",
        f"{short_name(symbol)} has no device code for {target}",
        [route.file if route else unit.code.slices[0].module.label],
        symbol=symbol,
        needed_by=str(route) if route else f"the code that the compiler added to unit {unit.name}",
        why=f"it is undefined in the linked image, and nothing supplies it on {target}",
        fix=advice_for(symbol) or _DEFINE_IT,
    )


def _route_in(unit: Unit, goal: str, summary_of: Callable[[Module], Summary]) -> Route | None:
    """Find a call chain from one of a unit's kernels or exports to the symbol `goal`."""
    mentions: dict[str, list[str]] = {}
    for piece in (*unit.code.slices, *unit.code.copied):
        for name, symbol in summary_of(piece.module).symbols.items():
            if name in piece.keep or symbol.linkage in summary.LOCAL:
                mentions.setdefault(name, []).extend(symbol.mentions)
    origins = dict(unit.kernels)
    origins |= {n: p.module for p in unit.code.slices for n in unit.exports if n in p.keep}
    callers: dict[str, str | None] = dict.fromkeys(origins)
    for name in (queue := list(origins)):
        fresh = [each for each in mentions.get(name, ()) if each not in callers]
        callers.update(dict.fromkeys(fresh, name))
        queue += fresh
    if goal not in callers:
        return None
    start, *chain = chain_to(goal, callers)
    module = origins[start]
    return Route(Definition(module, summary_of(module).symbols[start]), tuple(chain))


def host_only_call(target: DeviceTarget, route: Route) -> Finding:
    return finding(
        "cpu-only-call",
        f"{route.end} has no device code, so this {target} code runs only on the CPU device",
        [route.file],
        symbol=route.symbol,
        needed_by=str(route),
        fix=advice_for(route.chain[-1]),
    )


def hidden_function(library: str, route: Route) -> Finding:
    return finding(
        "hidden-device-function",
        f"{route.end} is taken from {library}, which hides it",
        [route.file, library],
        symbol=route.symbol,
        needed_by=str(route),
        why="host code cannot call it there, and a visible definition would take its place",
        fix="give it default visibility, and list it in any version script of the library",
    )


def duplicate(definitions: list[Definition], route: Route) -> Finding:
    labels = [each.module.label for each in definitions]
    return finding(
        "duplicate-device-symbol",
        f"{route.end} has more than one device definition",
        labels,
        symbol=route.symbol,
        needed_by=str(route),
        found_in=", ".join(labels),
        fix="keep one definition, or make them static",
    )


def missing_builtin(target: DeviceTarget, facts: Facts, route: Route) -> Finding:
    return finding(
        "missing-builtin",
        f"this compiler has no {base_name(route.chain[-1])} for {target}",
        [route.file],
        feature=feature_of(route.chain[-1]),
        symbol=route.symbol,
        needed_by=str(route),
        found_for=", ".join(facts.device_libraries.devices_with(route.chain[-1])),
        fix=f"avoid it on {target}, define it yourself with SYCL_EXTERNAL, or drop that target",
    )


def shared_state(library: str, beyond: str, route: Route) -> Finding:
    """Report a variable that cannot be shared: the route's end, or `beyond`, which that uses."""
    route = route._replace(chain=(*route.chain, beyond)) if beyond else route
    return finding(
        "shared-device-state",
        f"{route.end} belongs to {library}, and cannot be shared",
        [route.file, library],
        symbol=route.symbol,
        needed_by=str(route),
        why="the SYCL runtime does not share a variable between the images that it links"
        if beyond
        else "its value is stored in the image, so this kernel would get a second variable",
        fix=f"link {library} with Syclink"
        if beyond
        else "use a device_global without device_image_scope, pass a pointer to the data, or move "
        "the kernel into the library",
    )


def library_state(library: str, route: Route) -> Finding:
    return finding(
        "shared-device-state",
        f"the state of {route.end} cannot be shared with the kernels of {library}",
        [route.file, library],
        symbol=route.symbol,
        needed_by=str(route),
        why="each image has its own, and this link asks for one image, which cannot include those",
        fix="link that library statically, or choose another split mode",
    )


def unguarded_call(library: str, route: Route) -> Finding:
    return hidden_guard(route.chain[-1], library)


def hidden_guard(symbol: str, library: str) -> Finding:
    return finding(
        "unguarded-copy",
        f"the copy of {short_name(symbol)} can go stale unnoticed: {library} hides its guards",
        [library],
        fix="let the library export __syclink_guard_*, or link with --no-stale-guard",
    )


def unmerged_images(batch: Batch, rivalry: Rivalry) -> Finding:
    origins = dict(pair for unit in batch for pair in unit.kernels)
    files = [origins[kernel].label for kernel in rivalry.kernels if kernel in origins]
    return finding(
        rivalry.finding_name,
        f"the code of {some_of(files)} for {rivalry.passed_over} cannot share an image "
        f"with that for {rivalry.taken}",
        files,
        kernels=some_of(short_names(rivalry.kernels)),
        why=rivalry.rule,
        effect=EFFECTS.get(rivalry.start, ""),
        fix="give the source the same kernels, kernel attributes and used arguments for each "
        "architecture, or link for one architecture",
    )


def dropped_kernel(
    name: str, origin: Module, unit: Unit, summary_of: Callable[[Module], Summary]
) -> Finding:
    target = unit.code.target
    helpers = [summary_of(s.module).symbols[kept] for s in unit.code.slices for kept in s.keep]
    aspects = summary_of(origin).symbols[name].aspects or [
        aspect for each in helpers if each.kind != summary.KERNEL for aspect in each.aspects
    ]
    uses = f"the aspects that it uses ({some_of(aspects)})" if aspects else "what it requires"
    return finding(
        "kernel-dropped",
        f"kernel {short_name(name)} ({origin.label}) was left out for {target}",
        [origin.label],
        symbol=name,
        why=f"{target} does not offer all of {uses}",
        fix="avoid the feature, or launch the kernel only where supported and allow this finding",
    )


def host_only_override(overrider: str, library: str, route: Route) -> Finding:
    found = override_without_code(route.symbol, overrider, library)
    return found._replace(details=(("needed by", str(route)), *found.details))


def override_without_code(name: str, overrider: str, library: str) -> Finding:
    return finding(
        "host-only-override",
        f"{overrider} overrides {short_name(name)} for host code only",
        [overrider, library],
        symbol=name,
        why=f"the host code of {library} calls the override, and a kernel would call the original",
        fix="compile the override with -fsycl and SYCL_EXTERNAL; or, to keep the original in "
        f"both, hide the override or link {library} with -Bsymbolic",
    )
