"""Shows each kernel's spills, registers, memory and code size, for each target, worst first."""

import argparse
import sys
from collections.abc import Sequence

from syclink.audit.contents import read_contents
from syclink.audit.gather import all_binaries
from syclink.audit.names import line_width, name_filter
from syclink.audit.resource_table import SORT_KEYS, Row, as_table, rows_of, sorted_rows
from syclink.cache.store import OpenCache
from syclink.cli import arguments
from syclink.errors import UsageError
from syclink.scratch import Scratch
from syclink.targets.compat import members
from syclink.targets.target import DeviceTarget


def _parse(words: list[str]) -> argparse.Namespace:
    parser = arguments.parser("report", __doc__, prints_json=True)
    arguments.add_files(parser)
    parser.add_argument("--sort", choices=SORT_KEYS, default="spills", type=str.lower)
    arguments.add_filter(parser)
    parser.add_argument("--device-targets", metavar="LIST", help="only these targets")
    parser.add_argument("--top", type=int, metavar="N", help="only the first N rows")
    parser.add_argument("--all", action="store_true", help="do not shorten names")
    return arguments.parse(parser, words)


def run(words: list[str], open_cache: OpenCache) -> int:
    chosen = _parse(words)
    if chosen.top is not None and chosen.top < 1:
        raise UsageError(f"--top takes a whole number above 0, not '{chosen.top}'")
    targets = arguments.device_targets(chosen.device_targets)
    matches = name_filter(chosen.filter)
    found: list[Row] = []
    with Scratch() as folder:
        for binary in all_binaries(chosen.files, folder, "report on"):
            contents = read_contents(binary, open_cache())
            found += rows_of(contents)
            if any(each.summary.kernels for each in contents.unlinked):
                note = f"syclink: {binary.label} has kernels that are not linked yet"
                print(note, file=sys.stderr)
    rows = [r for r in found if matches(r.name, r.symbol) and _is_among(r.target, targets)]
    rows = sorted_rows(rows, chosen.sort)[: chosen.top]
    if chosen.format:
        arguments.print_json({"kernels": [row.as_json() for row in rows]})
    elif rows:
        print(as_table(rows, None if chosen.all else line_width()))
    else:
        print("no kernel matches" if found else "no linked kernels")
    return 0


def _is_among(target: DeviceTarget, named: Sequence[DeviceTarget]) -> bool:
    """Say whether a target is named exactly, without its features, by family or by triple."""
    return not named or any(
        each in (target, target._replace(features=()))
        or target in members(each)
        or (not each.arch and each.triple == target.triple)
        for each in named
    )
