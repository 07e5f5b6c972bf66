"""Exits with 1 if finished files have link faults. Needs no compiler and no GPU."""

import argparse
import json
import resource
import sys
from collections.abc import Iterator, Sequence

from syclink.audit.checks import Checker
from syclink.audit.contents import read_contents
from syclink.audit.gather import all_binaries
from syclink.audit.sarif import as_sarif
from syclink.cache.store import OpenCache
from syclink.cli import arguments
from syclink.errors import some_of
from syclink.plan.findings import NOTE, Finding, Policy
from syclink.scratch import Scratch


def _parse(words: list[str]) -> argparse.Namespace:
    parser = arguments.parser("check", __doc__, prints_json=True)
    arguments.add_files(parser)
    parser.add_argument("--device-targets", metavar="LIST", help="targets that all code must serve")
    parser.add_argument("--format", choices=("text", "json", "sarif"), type=str.lower)
    parser.add_argument("--strict", action="store_true", help="fail on what cannot be checked, too")
    parser.add_argument(
        "--allow", action="append", default=[], metavar="NAME[:FILE]", help="accept a finding"
    )
    parser.add_argument(
        "--require-syclink", action="store_true", help="fail on images that Syclink did not link"
    )
    parser.add_argument(
        "--require-aot", action="store_true", help="fail if a target compiles kernels at start-up"
    )
    return arguments.parse(parser, words)


def run(words: list[str], open_cache: OpenCache) -> int:
    chosen, cache = _parse(words), open_cache()
    required = arguments.device_targets(chosen.device_targets)
    policy = Policy.parse(chosen.strict, chosen.allow)
    # Each file with images stays mapped, which holds a descriptor, and a folder may have thousands.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with Scratch() as folder:
        given = [read_contents(each, cache) for each in all_binaries(chosen.files, folder, "check")]
        checker = Checker(given, required, cache, chosen.require_syclink, chosen.require_aot)
        findings = policy.apply(checker.findings())
    failed = policy.fails(findings)
    # A file counts as not fully checked even if that finding is allowed.
    unchecked = list({each.files[0]: None for each in findings if each.name == "not-checked"})
    if chosen.format == "sarif":
        wheels = {each.label: each.file.wheel for each in given}
        print(json.dumps(as_sarif(findings, wheels), indent=2))
    elif chosen.format == "json":
        document = {
            "passed": not failed,
            "files": [each.label for each in given],
            "not_fully_checked": unchecked,
            "findings": [each.as_json() for each in findings],
        }
        arguments.print_json(document)
    else:
        for each in _grouped(findings):
            print(each, file=sys.stderr)
        kernels = {name for each in given for image in each.images for name in image.kernels}
        print(
            f"{'failed' if failed else 'passed'}: files {len(given)}, "
            f"linked kernels {len(kernels)}, files not fully checked {len(unchecked)}"
        )
    return int(failed)


def _grouped(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Yield the findings to print: notes first, merged if they have the same name and fix."""
    shown = [each for each in findings if not each.allowed]
    notes: dict[tuple[str, tuple[str, str]], list[Finding]] = {}
    for each in shown:
        if each.severity == NOTE:
            notes.setdefault((each.name, each.details[-1]), []).append(each)
    for first, *others in notes.values():
        files = some_of(each.files[0].rpartition("/")[2] for each in others)
        likewise = [("likewise", f"{len(others)} more, in {files}")] if others else []
        yield first._replace(details=(*likewise, *first.details))
    yield from (each for each in shown if each.severity != NOTE)
