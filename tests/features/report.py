"""Sums up a run."""

from collections import Counter

from features.catalog import FEATURES
from features.draw import COLD, CUT, SHAPES

COLUMNS = (*SHAPES, CUT, COLD)
FULL_RUN = 1000
"""A run of this many programs fails unless it has every feature in every shape."""


def uncovered(programs):
    """The pairs of a feature and a shape that none of the programs has."""
    covered = set().union(*(program.coverage for program in programs))
    return [(f, shape) for f in FEATURES for shape in COLUMNS if (f, shape) not in covered]


def matrix(outcomes):
    drawn = Counter(pair for each in outcomes for pair in each.program.coverage)
    agreed = Counter(pair for each in outcomes if each.agrees for pair in each.program.coverage)
    yield f"{'agreeing/all':20}" + "".join(f"{shape:>15}" for shape in COLUMNS)
    for feature in FEATURES:
        cells = (f"{agreed[feature, shape]}/{drawn[feature, shape]}" for shape in COLUMNS)
        yield f"{feature:20}" + "".join(f"{cell:>15}" for cell in cells)


def tally(title, items):
    counts = Counter(items)
    yield f"{title}: {counts.total()}"
    yield from (f"{count:6}  {item}" for item, count in counts.most_common())


def summary(outcomes):
    """Yields the report's lines."""
    yield from matrix(outcomes)
    missing = uncovered(each.program for each in outcomes)
    yield f"pairs of a feature and a shape that never occurred: {len(missing)}"
    # Count a recipe once, in however many shapes it was redrawn.
    redrawn = {(p.sources, p.link_flags) for each in outcomes for p in each.redrawn}
    families = (" and ".join(sorted({s.family.stem for s in each})) for each, _ in redrawn)
    yield from tally("redrawn, since plain icpx is wrong itself", families)
    stopped = [each for each in outcomes if each.findings]
    yield from tally(
        "stopped by a finding that the manual announces",
        (f"{', '.join(each.findings)} ({each.program.shape})" for each in stopped),
    )
    failed = [str(each.seed) for each in outcomes if each.faults]
    yield f"failures: {len(failed)}" + (f", seeds {' '.join(failed)}" if failed else "")
    agreeing = sum(each.agrees for each in outcomes)
    yield f"{agreeing} of {len(outcomes)} programs ran and printed the right values"


def passes(outcomes):
    is_covered = len(outcomes) < FULL_RUN or not uncovered(each.program for each in outcomes)
    return is_covered and not any(each.faults for each in outcomes)
