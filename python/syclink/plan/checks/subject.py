"""Defines what every check is given."""

from collections.abc import Sequence
from typing import NamedTuple

from syclink.plan.binding.serving import Served
from syclink.plan.binding.target import BoundTarget
from syclink.plan.model import Plan
from syclink.plan.request import Facts, HostLink, Module, Request
from syclink.plan.units.options import UnitOptions


class PlannedLink(NamedTuple):
    """A plan, with what it was made from and what each phase found."""

    plan: Plan
    request: Request
    facts: Facts
    host: HostLink
    served: Sequence[Served]
    chosen: Sequence[Module]
    """The modules whose kernels and exports are linked."""
    used: set[Module]
    """The modules from which any bitcode is linked, shared libraries' included."""
    bound: Sequence[BoundTarget]
    options: UnitOptions
