"""Lists the checks of a plan, in the order in which their findings are printed."""

from collections.abc import Callable, Iterable

from syclink.plan.checks import (
    device_globals,
    images,
    kernel_conflicts,
    options,
    origins,
    prelinked,
    private_names,
    references,
    targets,
)
from syclink.plan.checks.subject import PlannedLink
from syclink.plan.findings import Finding

CHECKS: tuple[Callable[[PlannedLink], Iterable[Finding]], ...] = (
    options.unused,
    targets.unserved,
    kernel_conflicts.in_link,
    images.foreign_images,
    options.mixed_processors,
    private_names.in_link,
    origins.compiler_conflicts,
    device_globals.doubled_in_link,
    references.unbound,
    references.unprovided_imports,
    device_globals.confused,
    references.uncallable_exports,
    prelinked.mismatches,
    prelinked.stale_kernels,
    options.mixed_in_unit,
)


def run_checks(link: PlannedLink) -> tuple[Finding, ...]:
    return tuple(finding for check in CHECKS for finding in check(link))
