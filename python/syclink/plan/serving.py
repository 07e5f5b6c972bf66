"""Chooses which of each input's device targets are linked."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from syclink.driver.device_flags import sort_flags
from syclink.errors import some_of
from syclink.formats.short_names import short_name
from syclink.plan.backend_options import recorded_options
from syclink.plan.findings import Finding, finding
from syclink.plan.model import Facts, Module, Request, Source
from syclink.targets.compat import is_covered, serving
from syclink.targets.target import SPIR64_GEN, DeviceTarget, names

UNSERVED = ("no-matching-target", "missing-target")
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
        gpus = _gen_devices(source, request, facts) if SPIR64_GEN in offered else ()
        served = {target: serving(target, offered, gpus) for target in wanted}
        linked = set[DeviceTarget]().union(*served.values()) if request.targets else offered
        unserved = [target for target, code in served.items() if not code]
        is_linked = bool(kernels) and request.already_linked.issuperset(kernels)
        if unserved and not is_linked and (kernels or (exports and request.targets)):
            built = [*(offered - {SPIR64_GEN}), *gpus] if gpus else offered
            findings.append(
                _unserved(source.label, built, kernels, exports, unserved, bool(linked))
            )
        unsupported = {target for target in linked if target.family in _UNSUPPORTED}
        if unsupported and kernels:
            findings.append(_unsupported(source, unsupported))
        chosen += [module for module in source.modules if module.target in linked - unsupported]
    for each in request.separate_links if request.targets else ():
        from syclink.formats.images.coverage import kernels_by_code

        origins = dict.fromkeys(each.kernels, each.label)
        findings += unserved_by_images(kernels_by_code(each.images), origins, request.targets)
    return chosen, findings


def _gen_devices(source: Source, request: Request, facts: Facts) -> tuple[DeviceTarget, ...]:
    """Return the GPUs that a source's spir64_gen code is for, or nothing if that is open."""
    module = next(each for each in source.modules if each.target == SPIR64_GEN)
    if made_for := facts.summary(module).made_for:
        return tuple(each for each in made_for.devices if each != SPIR64_GEN)
    recorded = sort_flags([], (), []).with_options(recorded_options(module, facts))
    return request.gen_devices or recorded.gen_devices


def unserved_by_images(
    groups: Iterable[tuple[Sequence[DeviceTarget], Sequence[str]]],
    origins: Mapping[str, str],
    targets: Sequence[DeviceTarget],
) -> Iterator[Finding]:
    """Report the kernels whose images do not serve a target.

    Each group is some code and the kernels that have it. `origins` maps kernels to their files.
    """
    code: dict[str, frozenset[DeviceTarget]] = {}
    for found, kernels in groups:
        for name in filter(origins.__contains__, kernels):
            code[name] = code.get(name, frozenset()).union(found)
    alike: dict[tuple[str, frozenset[DeviceTarget]], list[str]] = {}
    for name, built in code.items():
        alike.setdefault((origins[name], built), []).append(name)
    for (label, built), names_of in alike.items():
        if lacks := [target for target in targets if not is_covered(target, built)]:
            yield _unserved(label, built, names_of, [], lacks, len(lacks) < len(targets))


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
    label: str,
    built: Collection[DeviceTarget],
    kernels: list[str],
    exports: list[str],
    lacks: list[DeviceTarget],
    partly: bool,
) -> Finding:
    return finding(
        UNSERVED[partly],
        f"{label} has no device code for {names(lacks)}",
        [label],
        built_for=names(built),
        kernels=some_of(map(short_name, dict.fromkeys(kernels))),
        exports=some_of(map(short_name, dict.fromkeys(exports))),
        fix=f"compile it for {names(lacks)} too, or name only targets that it has",
    )


def _unsupported(source: Source, targets: set[DeviceTarget]) -> Finding:
    return finding(
        "unsupported-target",
        f"{source.label} has kernels for {names(targets)}, which Syclink does not link",
        [source.label],
        fix="leave that target out of --device-targets, or link with SYCLINK_DISABLE=1",
    )
