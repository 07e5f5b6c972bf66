"""Finds kernels and exports that have no code for one of the link's targets."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from syclink.errors import some_of
from syclink.formats.images.coverage import kernel_codes
from syclink.formats.images.launch import EFFECTS, ImageCode, Start, shortfall
from syclink.formats.short_names import short_names
from syclink.plan.checks.subject import PlannedLink
from syclink.plan.findings import Finding, finding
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
            partly, built = bool(served.chosen), served.built_for
            yield from _unserved(label, built, kernels, exports, served.unserved, partly)
        if served.unsupported and kernels:
            yield finding(
                "unsupported-target",
                f"{label} has kernels for {names(served.unsupported)}, which Syclink does not link",
                [label],
                fix="leave that target out of --device-targets, or link with SYCLINK_DISABLE=1",
            )
    for code in (each for each in request.linked if each.images and request.targets):
        origins = dict.fromkeys(code.replaces, code.label)
        yield from unserved_by_images(kernel_codes(code.images), origins, request.targets)


def unserved_by_images(
    codes: Mapping[str, tuple[ImageCode, ...]],
    origins: Mapping[str, str],
    targets: Sequence[DeviceTarget],
) -> Iterator[Finding]:
    """Report the kernels whose images do not serve a target. `origins` maps them to their files."""
    alike: dict[tuple[str, tuple[ImageCode, ...]], list[str]] = {}
    for name in filter(origins.__contains__, codes):
        alike.setdefault((origins[name], codes[name]), []).append(name)
    for (label, found), kernels in alike.items():
        lacks = {target: start for target in targets if (start := shortfall(target, found))}
        built = [target for code in found for target in code.built_for]
        yield from _unserved(label, built, kernels, [], lacks, len(lacks) < len(targets))


def _unserved(
    label: str,
    built: Collection[DeviceTarget],
    kernels: list[str],
    exports: list[str],
    starts: Mapping[DeviceTarget, Start],
    partly: bool,
) -> Iterator[Finding]:
    """Report the targets that an input lacks, apart by what a launch does on them."""
    for start in sorted(set(starts.values()), reverse=True):
        lacks = [target for target in starts if starts[target] is start]
        yield finding(
            UNSERVED[partly],
            f"{label} has no device code for {names(lacks)}",
            [label],
            built_for=names(built),
            kernels=some_of(short_names(dict.fromkeys(kernels))),
            exports=some_of(short_names(dict.fromkeys(exports))),
            effect=EFFECTS[start] if kernels else "",
            fix=f"compile it for {names(lacks)} too, or name only targets that it has",
        )
