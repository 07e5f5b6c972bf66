"""Defines the arguments and the output that several commands share."""

import argparse
import json
from collections.abc import Mapping

from syclink.targets.parse import parse_targets
from syclink.targets.target import DeviceTarget
from syclink.toolchain.probe.native import Native

_JSON_VERSION = 1


def parser(name: str, about: str | None, prints_json: bool = False) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(prog=f"syclink {name}", description=about)
    if prints_json:
        made.add_argument(
            "--json", dest="format", action="store_const", const="json", help="print JSON"
        )
    return made


def print_json(document: Mapping[str, object]) -> None:
    print(json.dumps({"version": _JSON_VERSION, **document}, indent=2))


def add_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a binary, a folder or a wheel")


def add_filter(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--filter",
        action="append",
        default=[],
        metavar="TEXT",
        help="only the names that contain TEXT, in which * matches anything; may repeat",
    )


def device_targets(text: str | None) -> tuple[DeviceTarget, ...]:
    return () if text is None else parse_targets(Native().expand(text))


def parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Parse options and files in any order."""
    words = list(words)
    # argparse would take `--sm_80` for an option.
    for index in reversed(range(len(words) - 1)):
        if words[index] == "--device-targets":
            words[index : index + 2] = ["=".join(words[index : index + 2])]
    return parser.parse_intermixed_args(words)
