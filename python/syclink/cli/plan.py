"""Prints the plan that `syclink link` would follow, and links nothing."""

import json
import os
import sys
from pathlib import Path

from syclink.cache.store import OpenCache
from syclink.driver.discovery import with_real_compiler
from syclink.driver.line import DriverLine
from syclink.errors import SyclinkError, UsageError, did_you_mean
from syclink.frontend import build_trees
from syclink.frontend.link_rules import split_syclink_link
from syclink.frontend.plan_query import ask_for_plan
from syclink.frontend.run_driver import check_usage
from syclink.linkline import handover, options
from syclink.plan.showing import render

USAGE = """plan [--format text|json|ninja|dot] [options] -- DRIVER ARGS...
       syclink plan [--format ...] [options] -B FOLDER [--config NAME] TARGET"""
_FORMATS = ["text", "json", "ninja", "dot"]
_FORMAT = options.Option("--format", "|".join(_FORMATS), "how to print it (default: text)")
_TREE = options.Option("-B", "FOLDER", "plan a target of this build tree of CMake or Meson")
_CONFIG = options.Option("--config", "NAME", "the configuration, for Ninja Multi-Config")
_OWN = (_FORMAT, _TREE, _CONFIG)
_OPTIONS = (*_OWN, *options.LINK_OPTIONS)


def run(words: list[str], open_cache: OpenCache) -> int:
    chosen, command = _parse(words)
    style = ("text", *_FORMAT.values(chosen.words))[-1].strip().lower()
    if style not in _FORMATS:
        raise UsageError(f"unknown format '{style}'{did_you_mean(style, _FORMATS)}")
    if _TREE.is_in(chosen.words):
        chosen, command = _enter_build_tree(chosen, command)
    elif _CONFIG.is_in(chosen.words):
        raise UsageError("--config goes with -B")
    command = with_real_compiler(command, chosen.compiler)
    if not command or not (line := DriverLine.of_command(command)).links:
        raise UsageError(f"no link command; usage: syclink {USAGE}")
    link_options = chosen.without(*_OWN).words
    merged = options.merge(handover.options_among(line.flags), link_options)
    answer = ask_for_plan(line, check_usage(line, merged), open_cache)
    if style == "json":
        print(json.dumps(answer.plan, indent=2))
    elif style == "ninja":
        if any("\n" in text for text in (*command, *link_options, *answer.files, os.getcwd())):
            raise UsageError("a Ninja file cannot hold a name with a line break in it")
        link = [*_own_command(), "link", *link_options]
        print(render.as_ninja(answer.plan, answer.files, os.getcwd(), link, command))
    else:
        print(render.as_dot(answer.plan) if style == "dot" else render.as_text(answer.plan))
    for message in answer.messages:
        print(message, file=sys.stderr)
    return int(answer.failed)


def _own_command() -> list[str]:
    """Return the command that started this Syclink."""
    is_script = os.path.basename(sys.argv[0]) == "syclink"
    return [sys.argv[0]] if is_script else [sys.executable, "-m", "syclink"]


def _parse(words: list[str]) -> tuple[options.LinkOptions, list[str]]:
    """Return the options and the other words. With -B, options may also follow the target."""
    if words and words[0].startswith("-B") and words[0][2:3] not in ("", "="):
        words = ["-B", words[0][2:], *words[1:]]
    chosen, rest = options.parse(words, _OPTIONS)
    if not _TREE.is_in(chosen.words):
        return chosen, rest
    more, stray = options.parse(rest[1:], _OPTIONS)
    if not rest or stray:
        raise UsageError(f"-B takes a folder and one target; usage: syclink {USAGE}")
    return chosen.plus(*more.words), rest[:1]


def _enter_build_tree(
    chosen: options.LinkOptions, targets: list[str]
) -> tuple[options.LinkOptions, list[str]]:
    """Go to the folder in which a target is linked, and return that link's options and command."""
    tree, target = Path(_TREE.last(chosen.words) or "."), targets[0]
    step = build_trees.link_step(tree, target, _CONFIG.last(chosen.words) or "")
    os.chdir(step.folder)
    found = [split_syclink_link(each) or (options.LinkOptions(), each) for each in step.commands]
    found = [(own, with_real_compiler(command)) for own, command in found]
    links = [each for each in found if each[1] and DriverLine.of_command(each[1]).links]
    if not links:
        raise UsageError(
            f"no compiler driver links '{target}'. Name a program or a shared library: "
            "a static library's device code is linked by whatever links it"
        )
    # The project may run commands of its own before and after the link.
    own, command = max(links, key=lambda each: (bool(each[0].words), len(each[1])))
    for file in DriverLine.of_command(command).files:
        if (file.endswith((".o", ".a", ".so")) or ".so." in file) and not os.path.exists(file):
            raise SyclinkError(f"'{target}' links {file}, which is not built; build {tree} first")
    return own.plus(*chosen.words), command
