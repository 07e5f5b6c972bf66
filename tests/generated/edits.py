"""Random edits of one source.

An edit of device code changes the value of all that reaches it. None changes who calls whom, so the
optimizer has no reason to treat the rest of the file differently.
"""

import random
from typing import NamedTuple

from generated.draw import draw_constant, weighted
from generated.model import DECLARABLE, KERNEL, STATIC, Source

KINDS = {
    "constant": 3,
    "string": 3,
    "helper": 2,
    "kernel": 3,
    "host": 2,
    "comment": 2,
    "unrelated": 3,
}
UNRELATED = """\
EXTERNAL unsigned unrelated(unsigned x) {
  unsigned y = x + 1;
  auto add = [x, y](unsigned z) NOINLINE { return MIX(x, y + z); };
  return RESULT(add(HASH("unrelated", x)));
}"""


class Edit(NamedTuple):
    kind: str
    source: Source
    subject: str


def apply_edit(program, seed):
    """Changes one source of the program in place, more often a library's."""
    rng = random.Random(f"{seed}/edit")
    libraries = [source for link in program.links if link.shared for source in link.sources]
    sources = libraries if libraries and rng.random() < 0.8 else program.sources
    subjects = [(source, each) for source in sources for each in source.definitions]
    copied = [subject for subject in subjects if looks_copied(program, *subject)]
    kinds = KINDS
    if sources is libraries and copied and rng.random() < 0.6:  # or few would trip a guard
        subjects, kinds = copied, {kind: KINDS[kind] for kind in ("constant", "string", "helper")}
    while True:
        kind = weighted(rng, kinds)
        if kind in ("host", "comment", "unrelated"):
            return edit_file(rng, kind, rng.choice(sources))
        if candidates := [(source, each) for source, each in subjects if suits(kind, each)]:
            return edit_definition(rng, kind, *rng.choice(candidates))


def edit_file(rng, kind, source):
    if kind == "host":
        source.host_constant = draw_constant(rng)
    else:
        source.preamble = UNRELATED if kind == "unrelated" else "// This moves\n// every line."
    return Edit(kind, source, "the file")


def edit_definition(rng, kind, source, definition):
    if kind == "string":
        definition.text = change_one_character(rng, definition.text)
    else:
        definition.constant = draw_constant(rng)
    return Edit(kind, source, str(definition.name))


def looks_copied(program, source, definition):
    """Whether another link reaches it, going by names alone. This only steers the edits."""
    link, name = program.link_of(source), definition.name
    for other in program.sources if name.kind in DECLARABLE else [source]:
        for caller in (each for each in other.definitions if name in each.calls):
            consumer = program.link_of(other)
            if consumer is link and looks_copied(program, other, caller):
                return True
            own = any(each.defines(name) for each in consumer.sources)
            if link in consumer.inputs and not own:
                return True
    return False


def suits(kind, definition):
    if kind == "string":
        return bool(definition.text)
    return kind == {STATIC: "helper", KERNEL: "kernel"}.get(definition.name.kind, "constant")


def change_one_character(rng, text):
    """Keeps the length, and prefers digits, which look like what digests leave out."""
    places = range(text.index(":"), len(text))
    digits = [place for place in places if text[place].isdigit()]
    letters = [place for place in places if text[place].isalpha()]
    place = rng.choice(digits if digits and rng.random() < 0.6 else letters)
    alphabet = "123456789" if text[place].isdigit() else "abcdex"
    return text[:place] + rng.choice(alphabet.replace(text[place], "")) + text[place + 1 :]
