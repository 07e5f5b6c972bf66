"""Faults that Syclink is known to have. Delete a row when its fault is mended."""

from collections.abc import Callable
from typing import NamedTuple

from features.draw import SHARED


class KnownFault(NamedTuple):
    description: str
    applies_to: Callable
    """Whether a program has what the fault needs."""
    finding: str | None = None
    """The finding with which the link stops."""
    feature: str | None = None
    """Or else the only feature whose values are wrong."""


KNOWN_FAULTS = (
    KnownFault(
        "a kernel that uses a shared library's device_global is refused",
        lambda program: program.shape == SHARED and program.calls_across_shape("globals"),
        finding="shared-device-state",
    ),
)


def known_fault(program, findings=(), wrong_labels=()):
    """The description of the known fault that explains all that went wrong, if one does."""
    features = {label.partition(":")[0] for label in wrong_labels}
    for fault in KNOWN_FAULTS:
        explains = set(findings) == {fault.finding} or features == {fault.feature}
        if explains and fault.applies_to(program):
            return fault.description
    return None
