"""Defines a kernel's fingerprint, and its form in device interfaces and records."""

from collections.abc import Mapping
from typing import Any, NamedTuple

Results = Mapping[str, Any]
"""Maps each address that a trial run stores to to an integer, a range of floats, or None."""


class KernelPrint(NamedTuple):
    """A kernel's fingerprint, which tells whether another kernel of its name is the same one."""

    digest: str
    """A digest of the kernel and of all the code that it reaches in its own module."""
    nameless: str = ""
    """As `digest`, but without the names of functions and types, or hints to the optimizer."""
    function_object: str = ""
    """A digest of the function object's type, and of its text or its header's name, or ""."""
    place: str = ""
    """Where the function object is defined, as FILE:LINE:COLUMN, or "" if unknown."""
    is_inline: bool = False
    """Whether other sources may have the same function object, as with a template's lambda."""
    source: str = ""
    """A digest of the source, or "" for an inline function object in a header."""
    calls: tuple[str, ...] = ()
    """The functions that it calls, and whose definitions the link chooses."""
    arguments: tuple[str, ...] = ()
    """A digest of the compiler's version, then of each argument's type, or "" for a dropped one."""
    results: Results | None = None
    """What it stores in a trial run, if it is simple enough to have one."""
    has_diagnostics: bool = False
    """Whether it asserts or prints, which a macro such as NDEBUG may turn off, with other calls."""
    is_comparable: bool = True
    """False in the records that have a digest, but nothing that tells two kernels apart."""


def write_kernels(kernels: Mapping[str, KernelPrint]) -> dict[str, Any]:
    """Convert fingerprints to their JSON form."""
    # The format requires `options`. This value says that no other digest is comparable.
    return {name: each._asdict() | {"options": each.digest} for name, each in kernels.items()}


def read_kernels(rows: dict[str, Any]) -> dict[str, KernelPrint]:
    """Convert the JSON form of fingerprints."""
    return {
        name: KernelPrint(
            str(row["digest"]),
            str(row.get("nameless", "")),
            str(row.get("function_object", "")),
            str(row.get("place", "")),
            bool(row.get("is_inline")),
            str(row.get("source", "")),
            tuple(map(str, row["calls"])),
            tuple(map(str, row.get("arguments", ()))),
            None if row.get("results") is None else _results(row["results"]),
            bool(row.get("has_diagnostics")),
            bool(row.get("is_comparable")),
        )
        for name, row in rows.items()
    }


def _results(row: dict[str, Any]) -> Results:
    def checked(value: Any) -> Any:
        if value is None or isinstance(value, int):
            return value
        low, high = map(float, value)
        return [low, high]

    return {f"{int(address, 16) % (1 << 64):x}": checked(value) for address, value in row.items()}
