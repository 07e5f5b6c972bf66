"""Gets a link's plan by running the driver with a link hook that writes the plan and stops."""

import json
import os
from typing import NamedTuple

from syclink.cache.store import OpenCache
from syclink.driver.line import DriverLine
from syclink.errors import ReportedError
from syclink.frontend.run_driver import run_with_hook
from syclink.linkline.options import OUTPUT_NAME, PLAN, LinkOptions
from syclink.plan.model import Plan
from syclink.plan.showing import render
from syclink.scratch import Scratch


class Answer(NamedTuple):
    """What `link.describe` writes: the plan, the files that the link reads, and its findings."""

    plan: render.Document
    files: list[str]
    messages: list[str]
    failed: bool


def ask_for_plan(line: DriverLine, options: LinkOptions, open_cache: OpenCache) -> Answer:
    """Run a link command until its plan is made, without touching its output file."""
    with Scratch() as folder:
        path = os.path.join(folder, "plan.json")
        # A driver deletes its output when the linker fails, so give it one that does not matter.
        redirected = line.with_output(os.path.join(folder, "output"))
        if run_with_hook(
            redirected, options.plus(PLAN.word(path), OUTPUT_NAME.word(line.output)), open_cache
        ):
            raise ReportedError
        named = list(filter(os.path.isfile, line.files))
        if not os.path.exists(path):
            nothing = Plan()
            return Answer(render.document(nothing, line.output, (), []), named, [], False)
        with open(path) as file:
            answer = Answer(**json.load(file))
    return answer._replace(files=named + answer.files)
