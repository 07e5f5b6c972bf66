"""Finds kernels and exports that have no code for one of the link's targets."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from syclink.errors import some_of
from syclink.formats.images.coverage import kernels_by_code
from syclink.formats.short_names import short_name
from syclink.plan.checks.subject import PlannedLink
from syclink.plan.findings import Finding, finding
from syclink.targets.compat import is_covered
from syclink.targets.target import DeviceTarget, names

UNSERVED = ("no-matching-target", "missing-target")


def unserved(link: PlannedLink) -> Iterator[Finding]:
    """Report the inputs that lack a target, or that have one which Syclink cannot link."""
    request = link.request
    for served in (each for each in link.served if each.unserved or each.unsupported):
        label, summaries = served.source.label, [*map(link.facts.summary, served.source.modules)]
        kernels = [kernel for each in summaries for kernel in each.kernels]
        symbols = (symbol for each in summaries for symbol in each.symbols.values())
        exports = [symbol.name for symbol in symbols if symbol.exported] if request.exports else []
        is_replaced = link.plan.already_linked.issuperset(kernels)
        if served.unserved and (not is_replaced if kernels else exports and request.targets):
            partly = bool(served.chosen)
            yield _unserved(label, served.built_for, kernels, exports, served.unserved, partly)
        if served.unsupported and kernels:
            yield finding(
                "unsupported-target",
                f"{label} has kernels for {names(served.unsupported)}, which Syclink does not link",
                [label],
                fix="leave that target out of --device-targets, or link with SYCLINK_DISABLE=1",
            )
    for code in (each for each in request.linked if each.images and request.targets):
        origins = dict.fromkeys(code.replaces, code.label)
        yield from unserved_by_images(kernels_by_code(code.images), origins, request.targets)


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
