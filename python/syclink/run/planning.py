"""Has the driver start a link whose hook describes the plan and stops there."""

import json
import os
from typing import NamedTuple

from syclink.errors import ReportedError
from syclink.linkline import driver
from syclink.linkline.options import Options
from syclink.plan import render
from syclink.plan.model import Plan
from syclink.run.launch import launch
from syclink.scratch import Scratch


class Answer(NamedTuple):
    plan: render.Document
    files: list[str]
    messages: list[str]
    failed: bool


def ask_for_plan(line: driver.DriverLine, options: Options) -> Answer:
    with Scratch() as folder:
        path = os.path.join(folder, "plan.json")
        # A driver deletes its output when the linker fails, so give it one that does not matter.
        kept = driver.flatten([a for a in line.arguments if not driver.is_output(a)])
        decoy = driver.DriverLine(line.program, [*kept, "-o", os.path.join(folder, "output")])
        ours = [f"--plan={path}", f"--output-name={line.output}"]
        if launch(decoy, Options([*options.words, *ours])):
            raise ReportedError
        named = list(filter(os.path.isfile, line.files))
        if not os.path.exists(path):
            nothing = Plan((), (), (), (), {}, (), (), ())
            return Answer(render.document(nothing, line.output, (), []), named, [], False)
        with open(path) as file:
            answer = Answer(**json.load(file))
    return answer._replace(files=named + answer.files)
