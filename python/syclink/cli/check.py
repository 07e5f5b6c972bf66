"""`syclink check`: fails on link faults in finished files."""

import argparse
import json
import sys

from syclink.audit.checks import Checker
from syclink.audit.contents import read_contents
from syclink.audit.gather import binaries
from syclink.audit.sarif import as_sarif
from syclink.cache.store import OpenCache
from syclink.errors import SyclinkError
from syclink.plan.findings import Policy
from syclink.scratch import Scratch
from syclink.targets.parse import parse_targets

_JSON_VERSION = 1


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="syclink check",
        description="Exits with 1 if a kernel has no image, a required target is not covered, an "
        "import has no provider, or a copied function is stale. Needs no compiler and no GPU.",
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help="a binary, a folder or a wheel")
    parser.add_argument("--device-targets", metavar="LIST", help="targets that all code must serve")
    parser.add_argument(
        "--format", choices=("text", "json", "sarif"), default="text", type=str.lower
    )
    parser.add_argument(
        "--json", dest="format", action="store_const", const="json", help="--format json"
    )
    parser.add_argument("--strict", action="store_true", help="fail on what cannot be checked, too")
    parser.add_argument(
        "--allow", action="append", default=[], metavar="NAME[:FILE]", help="let a finding pass"
    )
    # argparse would take `--sm_80` for an option.
    for index in reversed(range(len(words) - 1)):
        if words[index] == "--device-targets":
            words[index : index + 2] = ["=".join(words[index : index + 2])]
    return parser.parse_intermixed_args(words)


def run(words: list[str], open_cache: OpenCache) -> int:
    arguments = _parse(list(words))
    listed = arguments.device_targets
    required = parse_targets(listed) if listed is not None else ()
    policy = Policy.parse(arguments.strict, arguments.allow)
    with Scratch() as folder:
        given = [
            read_contents(found, open_cache())
            for path in arguments.files
            for found in binaries(path, folder)
        ]
        if not given:
            raise SyclinkError(f"no binaries to check in {', '.join(arguments.files)}")
        findings = policy.apply(Checker(given, required, open_cache()).findings())
    failed = policy.fails(findings)
    if arguments.format == "sarif":
        print(json.dumps(as_sarif(findings), indent=2))
    elif arguments.format == "json":
        document = {"version": _JSON_VERSION, "passed": not failed}
        listing = {
            "files": [each.label for each in given],
            "findings": [f.as_json() for f in findings],
        }
        print(json.dumps(document | listing, indent=2))
    else:
        for each in findings:
            if not each.allowed:
                print(each, file=sys.stderr)
        kernels = {name for each in given for image in each.images for name in image.kernels}
        print(
            f"{'failed' if failed else 'passed'}: files {len(given)}, linked kernels {len(kernels)}"
        )
    return int(failed)
