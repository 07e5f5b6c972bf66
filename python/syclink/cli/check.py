"""Exits with 1 if finished files have link faults. Needs no compiler and no GPU."""

import argparse
import json
import resource
import sys

from syclink.audit.check_text import grouped, not_fully_checked
from syclink.audit.checks import Checker
from syclink.audit.contents import read_contents
from syclink.audit.gather import all_binaries
from syclink.audit.sarif import as_sarif
from syclink.cache.store import OpenCache
from syclink.cli import arguments
from syclink.plan.findings import Policy
from syclink.scratch import Scratch
from syclink.targets.parse import parse_targets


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
    return arguments.parse(parser, words)


def run(words: list[str], open_cache: OpenCache) -> int:
    chosen = _parse(words)
    required = parse_targets(chosen.device_targets) if chosen.device_targets is not None else ()
    policy = Policy.parse(chosen.strict, chosen.allow)
    # Each file with images stays mapped, which holds a descriptor, and a folder may have thousands.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with Scratch() as folder:
        given = [
            read_contents(b, open_cache()) for b in all_binaries(chosen.files, folder, "check")
        ]
        checker = Checker(given, required, open_cache(), chosen.require_syclink)
        findings = policy.apply(checker.findings())
    failed, unchecked = policy.fails(findings), not_fully_checked(findings)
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
        for each in grouped(findings):
            print(each, file=sys.stderr)
        kernels = {name for each in given for image in each.images for name in image.kernels}
        print(
            f"{'failed' if failed else 'passed'}: files {len(given)}, "
            f"linked kernels {len(kernels)}, files not fully checked {len(unchecked)}"
        )
    return int(failed)
