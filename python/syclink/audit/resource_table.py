"""Tabulates each kernel's resources, for `syclink report`."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from syclink.audit.contents import Contents
from syclink.audit.names import aligned
from syclink.formats.images.kernel_resources import kernel_resources
from syclink.formats.images.resources import Resources
from syclink.formats.short_names import cut, shortened
from syclink.formats.source_names import demangle, wrapped_kernel
from syclink.targets.target import DeviceTarget

# Maps each column's heading to its field of Resources, in the order used to rank rows.
FIGURES = {
    "spills": "spill_bytes",
    "registers": "registers",
    "local": "local_bytes",
    "private": "private_bytes",
    "bytes": "bytes",
}
SORT_KEYS = (*FIGURES, "name", "target")
_NARROWEST_NAME = 12
_WRAPPER = " (wrapper)"


class Row(NamedTuple):
    """One kernel of one file, for one target."""

    name: str
    symbol: str
    target: DeviceTarget
    file: str
    resources: Resources

    def as_json(self) -> dict[str, object]:
        identity = {"name": self.name, "symbol": self.symbol, "target": str(self.target)}
        return {**identity, **self.resources._asdict(), "file": self.file}


def rows_of(contents: Contents) -> Iterator[Row]:
    found = (each for image in contents.images for each in kernel_resources(image))
    for symbol, target, resources in dict.fromkeys(found):
        yield Row(demangle(symbol), symbol, target, contents.label, resources)


def sorted_rows(rows: Sequence[Row], key: str) -> list[Row]:
    """Sort by one of SORT_KEYS, then by each figure, highest first. An unknown key sorts last."""

    def rank(row: Row) -> tuple[object, ...]:
        figures = {heading: getattr(row.resources, name) for heading, name in FIGURES.items()}
        ranks = {heading: 1 if value is None else -value for heading, value in figures.items()}
        first = {"name": row.name, "target": row.target, **ranks}[key]
        # In breaking ties, an unknown figure counts as zero.
        return first, *(min(0, each) for each in ranks.values()), row.name, row.target, row.file

    return sorted(rows, key=rank)


def as_table(rows: Sequence[Row], width: int | None) -> str:
    """Lay out rows. Names are cut to fit the width, if there is one."""
    has_files = len({row.file for row in rows}) > 1
    cells = [[*FIGURES, "target", *["file"] * has_files]]
    for row in rows:
        figures = (getattr(row.resources, name) for name in FIGURES.values())
        file = cut(os.path.basename(row.file), width // 6) if width else row.file
        numbers = ("-" if value is None else str(value) for value in figures)
        cells.append([*numbers, str(row.target), *[file] * has_files])
    lines = aligned(cells, left=range(len(FIGURES), len(cells[0])))
    room = width and max(_NARROWEST_NAME, width - len(lines[0]) - 2)
    names = ["kernel", *(_fitted(rows, room) if room else (row.name for row in rows))]
    return "\n".join(f"{line}  {name}" for line, name in zip(lines, names, strict=True))


def _fitted(rows: Sequence[Row], room: int) -> list[str]:
    wrapped = [wrapped_kernel(row.symbol) for row in rows]
    suffixes = [_WRAPPER * (name != row.name) for name, row in zip(wrapped, rows, strict=True)]
    shown = {suffix: shortened(wrapped, room - len(suffix)) for suffix in set(suffixes)}
    return [cut(shown[suffix][place] + suffix, room) for place, suffix in enumerate(suffixes)]
