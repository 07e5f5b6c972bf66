"""Chooses which of each input's device targets are linked."""

from syclink.errors import some_of
from syclink.formats.symbol_names import demangle
from syclink.plan.findings import Finding, finding
from syclink.plan.model import Facts, Module, Request, Source
from syclink.targets.compat import best_for
from syclink.targets.target import DeviceTarget, names

# Device code for these targets is linked into the host program, or by a separate tool flow.
_UNSUPPORTED = ("native_cpu", "spir64_fpga")


def targets_of(source: Source) -> set[DeviceTarget]:
    return {module.target for module in source.modules}


def choose_modules(request: Request, facts: Facts) -> tuple[list[Module], list[Finding]]:
    """Choose the modules whose kernels and exports are linked, and report missing targets."""
    taken = [source for source in request.sources if source.taken]
    provided = {source.label: _kernels_and_exports(source, request, facts) for source in taken}
    wanted = request.targets or sorted(
        {target for source in taken if provided[source.label][0] for target in targets_of(source)}
    )
    chosen, findings = [], []
    for source in taken:
        kernels, exports = provided[source.label]
        offered = targets_of(source)
        served = {target: best_for(target, offered, request.gen_devices) for target in wanted}
        linked = set(filter(None, served.values())) if request.targets else offered
        unserved = [target for target, code in served.items() if code is None]
        if unserved and (kernels or (exports and request.targets)):
            findings.append(_unserved(source, kernels, exports, unserved, bool(linked)))
        unsupported = {target for target in linked if target.family in _UNSUPPORTED}
        if unsupported and kernels:
            findings.append(_unsupported(source, unsupported))
        chosen += [module for module in source.modules if module.target in linked - unsupported]
    return chosen, findings


def _kernels_and_exports(
    source: Source, request: Request, facts: Facts
) -> tuple[list[str], list[str]]:
    """List the kernels and the exports that the output would lack without this source."""
    summaries = [facts.summary(module) for module in source.modules]
    kernels = [kernel for summary in summaries for kernel in summary.kernels]
    if not request.exports:
        return kernels, []
    return kernels, [
        e.name for summary in summaries for e in summary.symbols.values() if e.exported
    ]


def _unserved(
    source: Source, kernels: list[str], exports: list[str], lacks: list[DeviceTarget], partly: bool
) -> Finding:
    return finding(
        "missing-target" if partly else "no-matching-target",
        f"{source.label} has no device code for {names(lacks)}",
        [source.label],
        built_for=names(targets_of(source)),
        kernels=some_of(map(demangle, dict.fromkeys(kernels))),
        exports=some_of(map(demangle, dict.fromkeys(exports))),
        fix=f"compile it for {names(lacks)} too, or name only targets that it has",
    )


def _unsupported(source: Source, targets: set[DeviceTarget]) -> Finding:
    return finding(
        "unsupported-target",
        f"{source.label} has kernels for {names(targets)}, which Syclink does not link",
        [source.label],
        fix="leave that target out of --device-targets, or link with SYCLINK_DISABLE=1",
    )
