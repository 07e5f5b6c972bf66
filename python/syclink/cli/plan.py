"""`syclink plan`: prints a link's plan, and links nothing."""

import json
import os
import sys

from syclink.cache.store import OpenCache
from syclink.errors import UsageError, did_you_mean
from syclink.frontend.launcher import check_usage
from syclink.frontend.plan_query import ask_for_plan
from syclink.linkline import options
from syclink.plan import render
from syclink.toolchain.driver_line import DriverLine

_USAGE = "plan [--format text|json|ninja|dot] [options] -- DRIVER ARGS..."
_ABOUT = "Prints the plan that `syclink link` would follow, and links nothing."
_FORMATS = ["text", "json", "ninja", "dot"]
_FORMAT = options.Option("--format", "|".join(_FORMATS), "how to print it (default: text)")


def run(words: list[str], open_cache: OpenCache) -> int:
    if words[:1] in (["-h"], ["--help"]):
        print(options.describe(_USAGE, _ABOUT, [_FORMAT]))
        return 0
    chosen, command = options.parse(words, [_FORMAT])
    style = ("text", *_FORMAT.values(chosen.words))[-1].strip().lower()
    if style not in _FORMATS:
        raise UsageError(f"unknown format '{style}'{did_you_mean(style, _FORMATS)}")
    if not command or not (line := DriverLine.of_command(command)).links:
        raise UsageError(f"no link command; usage: syclink {_USAGE}")
    link_options = chosen.without(_FORMAT).words
    check_usage(line, chosen)
    answer = ask_for_plan(line, options.LinkOptions(link_options), open_cache)
    if style == "json":
        print(json.dumps(answer.plan, indent=2))
    elif style == "ninja":
        if any("\n" in text for text in (*command, *link_options, *answer.files, os.getcwd())):
            raise UsageError("a Ninja file cannot hold a name with a line break in it")
        link = [sys.executable, "-P", "-m", "syclink", "link", *link_options]
        print(render.as_ninja(answer.plan, answer.files, os.getcwd(), link, command))
    else:
        print(render.as_dot(answer.plan) if style == "dot" else render.as_text(answer.plan))
    for message in answer.messages:
        print(message, file=sys.stderr)
    return int(answer.failed)
