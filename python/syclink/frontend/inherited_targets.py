"""Chooses a build target's device targets from those of its SYCL libraries."""

import os
from collections.abc import Iterator, Sequence

from syclink.errors import UsageError
from syclink.inputs.catalog import Catalog
from syclink.targets.compat import common_targets, intel_members
from syclink.targets.target import SPIR64, DeviceTarget, names

Offers = dict[str, set[DeviceTarget]]
"""Maps each SYCL library to its device targets."""


def offers_in(catalog: Catalog) -> Offers:
    """Read the device targets of libraries that are built already."""
    offers: Offers = {}
    for library in catalog.libraries:
        if library.interface:
            offers[library.label] = set(library.interface.offers)
    for each in catalog.objects:
        offers.setdefault(each.origin.path, set()).update(m.target for m in each.source.modules)
    return {name: targets for name, targets in offers.items() if targets}


def inherited(offers: Offers) -> list[DeviceTarget]:
    """Return the device targets that all of the libraries have."""
    if not offers:
        return [SPIR64]
    common = common_targets([tuple(targets) for targets in offers.values()])
    if not common:
        listing = "; ".join(f"{os.path.basename(n)} has {names(t)}" for n, t in offers.items())
        raise UsageError(f"its SYCL libraries have no device target in common: {listing}")
    return common


def dropped(chosen: Sequence[DeviceTarget], offers: Offers) -> Iterator[str]:
    """Say which of its libraries' device targets a build target is not built for."""
    built = {gpu for target in chosen for gpu in intel_members(target)}
    for library, targets in offers.items():
        if lacking := [each for each in targets if not built.issuperset(intel_members(each))]:
            which = f"{names(lacking)}, which {os.path.basename(library)} has"
            yield f"is built for {names(chosen)}, and not for {which}"
