"""What a program prints when plain icpx links it."""

import dataclasses
import json
import tempfile
from pathlib import Path

from features import store
from features.build import LinkFailed, PlainBuild
from features.catalog import ANY_NUMBER
from features.draw import OBJECTS


def plain_values(program, objects):
    """Links the objects directly and runs them, unless the answer is stored."""
    direct = dataclasses.replace(program, shape=OBJECTS, in_library=())

    def link_and_run(path):
        with tempfile.TemporaryDirectory(prefix="features-") as folder:
            build = PlainBuild(direct, objects, Path(folder, "plain"), [])
            try:
                build.link()
                values = build.values()
            except LinkFailed as error:
                values = {"link": str(error)}
        path.write_text(json.dumps(values))

    commands = Path(__file__).with_name("build.py").read_text()
    key = commands, program.link_flags, list(map(str, (store.main_object(), *objects)))
    return json.loads(store.stored("plain.json", key, link_and_run).read_text())


def mistakes(program, values):
    """The labels whose values are not the ones that the features must give."""
    right = program.right_values

    def is_right(label):
        if right.get(label) is ANY_NUMBER:
            return values.get(label, "").isdigit()
        return label in right and values.get(label) == str(right[label])

    return [label for label in right | values if not is_right(label)]


def oracle_of(program):
    """Returns the objects that the oracle linked directly, and the values that they gave.

    If `syclink compile` breaks an object, plain icpx links a wrong program of it too. So then the
    oracle takes the sources compiled without Syclink.
    """
    objects = list(map(store.object_of, program.sources))
    values = plain_values(program, objects)
    if mistakes(program, values):
        objects = [store.object_of(source, with_syclink=False) for source in program.sources]
        values = plain_values(program, objects)
    return objects, values
