"""syclink plan"""

import json
import os
import sys

from syclink.errors import UsageError, did_you_mean
from syclink.linkline import options
from syclink.linkline.driver import DriverLine
from syclink.plan import render
from syclink.run.launch import check_usage
from syclink.run.planning import ask_for_plan

_USAGE = "plan [--format text|json|ninja|dot] [options] -- DRIVER ARGS..."
_ABOUT = "Prints the plan that `syclink link` would follow, and links nothing."
_FORMATS = ["text", "json", "ninja", "dot"]
_EXTRA = {"--format": ("|".join(_FORMATS), "how to print it (default: text)")}


def run(words: list[str]) -> int:
    if words[:1] in (["-h"], ["--help"]):
        print(options.describe(_USAGE, _ABOUT, _EXTRA))
        return 0
    chosen, command = options.parse(words, _EXTRA)
    style = chosen.last("--format", "text").strip().lower()
    if style not in _FORMATS:
        raise UsageError(f"unknown format '{style}'{did_you_mean(style, _FORMATS)}")
    if not command or not (line := DriverLine.of_command(command)).links:
        raise UsageError(f"no link command; usage: syclink {_USAGE}")
    link_options = [word for word in chosen.words if not word.startswith("--format")]
    check_usage(line, chosen)
    answer = ask_for_plan(line, options.Options(link_options))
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
