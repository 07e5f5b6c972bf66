"""Finds a target's link command in a build tree of CMake or Meson."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from syclink import process
from syclink.errors import InputError, ToolError, UsageError, did_you_mean
from syclink.formats.files import read_text
from syclink.linkline import response

_LINKED_KINDS = ("executable", "shared library", "shared module")


class LinkStep(NamedTuple):
    """The commands that make a target's file, and the folder in which they run."""

    folder: Path
    commands: list[list[str]]


def link_step(tree: Path, target: str, configuration: str = "") -> LinkStep:
    """Return the step that makes a target. `configuration` is for Ninja Multi-Config."""
    if (tree / "CMakeCache.txt").is_file():
        return _cmake_step(tree, target, configuration)
    if not (tree / "meson-info/intro-targets.json").is_file():
        raise UsageError(f"{tree} is not the top of a build tree of CMake or Meson")
    if configuration:
        raise UsageError(f"--config is for Ninja Multi-Config, and {tree} is Meson's")
    ninja = [os.environ.get("NINJA") or "ninja", "-C", str(tree)]
    return LinkStep(tree, _ninja_commands(ninja, _meson_file(tree, target)))


def _unknown_target(tree: Path, target: str, known: list[str]) -> UsageError:
    advice = did_you_mean(target, known) if known else ""
    return UsageError(f"{tree} has no target '{target}'{advice}")


def _cmake_step(tree: Path, target: str, configuration: str) -> LinkStep:
    cache = dict(re.findall(r"^(\w+):\w+=(.*)$", read_text(tree / "CMakeCache.txt"), re.M))
    generator = cache.get("CMAKE_GENERATOR", "")
    listing = tree / "CMakeFiles/TargetDirectories.txt"
    if not listing.is_file():
        raise UsageError(f"CMake has not finished configuring {tree}; run it again")
    folders = {Path(line).stem: Path(line) for line in read_text(listing).splitlines()}

    manifest = "build.ninja"
    if generator == "Ninja Multi-Config":
        known = sorted(path.stem.removeprefix("build-") for path in tree.glob("build-*.ninja"))
        if configuration and configuration not in known:
            raise UsageError(f"{tree} has no configuration '{configuration}': {', '.join(known)}")
        manifest = f"build-{configuration}.ninja" if configuration else manifest
    elif configuration and configuration.lower() != cache.get("CMAKE_BUILD_TYPE", "").lower():
        raise UsageError(f"{tree} is not configured for '{configuration}'; leave --config out")

    if "Ninja" in generator:
        ninja = [cache.get("CMAKE_MAKE_PROGRAM") or "ninja", "-C", str(tree), "-f", manifest]
        try:  # Ninja also accepts file names and `NAME:CONFIGURATION`
            return LinkStep(tree, _ninja_commands(ninja, target))
        except ToolError:
            if target in folders:
                raise
    if target not in folders:
        raise _unknown_target(tree, target, list(folders))
    if "Makefiles" not in generator:
        raise UsageError(f"{tree} is for '{generator}'; only Ninja and Makefiles can be read")
    script = folders[target] / "link.txt"
    lines = read_text(script).splitlines() if script.is_file() else []
    return LinkStep(folders[target].parents[1], list(map(response.split, lines)))


def _meson_file(tree: Path, target: str) -> str:
    """Return the file of a target that is given as `[FOLDER/]NAME[:TYPE]`, or by that file."""
    listing = tree / "meson-info/intro-targets.json"
    found: dict[str, tuple[str, bool]] = {}
    names = []
    try:
        top = json.loads(read_text(tree / "meson-info/meson-info.json"))["directories"]["build"]
        for each in (each for each in json.loads(read_text(listing)) if each["filename"]):
            file = os.path.relpath(each["filename"][0], top)
            path = os.path.join(os.path.dirname(file) or ".", each["name"])
            kind = each["type"].replace(" ", "_")
            names.append(each["name"])
            spellings = (each["name"], f"{each['name']}:{kind}", path, f"{path}:{kind}", file)
            if target in spellings:
                found[f"{path}:{kind}"] = (file, each["type"] in _LINKED_KINDS)
    except (ValueError, LookupError, TypeError):
        raise InputError(str(listing), "Meson's description is damaged; run meson setup") from None
    linked = {name: each for name, each in found.items() if each[1]} or found
    if not linked:
        raise _unknown_target(tree, target, names)
    if len(linked) > 1:
        raise UsageError(f"'{target}' names several targets; give one of {', '.join(linked)}")
    return next(iter(linked.values()))[0]


def _ninja_commands(ninja: list[str], target: str) -> list[list[str]]:
    """Ask Ninja for the commands that make the file behind a target's aliases and symlinks."""

    def ask(*words: str) -> str:
        return process.capture([*ninja, "-t", *words]).check("Ninja cannot read the tree").output

    seen = set()
    while True:
        edge = re.search(r"^  input: (\S+)\n(?:    (?!\|)(.*))?", ask("query", target), re.M)
        if not edge or not edge[2] or target in seen:
            return []
        if edge[1] != "phony" and not edge[1].startswith("CMAKE_SYMLINK"):
            break
        seen.add(target)
        target = edge[2]
    if edge[1] == "CUSTOM_COMMAND" or "_COMPILER" in edge[1]:
        return []
    try:  # -x expands the response file, which Ninja deletes after each link
        entries = json.loads(ask("compdb", "-x", edge[1]), strict=False)
        line = next((each["command"] for each in entries if each["output"] == target), "")
    except (ValueError, LookupError):
        raise ToolError(f"{ninja[0]} does not list its commands; use Ninja 1.10 or later") from None
    commands: list[list[str]] = [[]]
    for word in response.split(line):
        if word == "&&":
            commands.append([])
        else:
            commands[-1].append(word)
    return commands
