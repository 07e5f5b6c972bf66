"""Random edits of one source.

An edit of device code changes the value of all that reaches it. None changes who calls whom, so the
optimizer has no reason to treat the rest of the file differently.
"""

import random
from typing import NamedTuple

from generated.draw import draw_constant, weighted
from generated.model import DECLARABLE, KERNEL, STATIC, Source

# The first four are often drawn again, for want of something to edit.
KINDS = {
    "constant": 12,
    "string": 14,
    "helper": 12,
    "kernel": 6,
    "host": 2,
    "comment": 2,
    "unrelated": 3,
}
UNRELATED = """\
EXTERNAL unsigned unrelated(unsigned x) {
  unsigned y = x + 1;
  auto add = [x, y](unsigned z) NOINLINE { return mix(x, y + z); };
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
    sources = libraries if libraries and rng.random() < 0.75 else program.sources
    while True:
        kind, source = weighted(rng, KINDS), rng.choice(sources)
        if kind == "host":
            source.host_constant = draw_constant(rng)
        elif kind == "comment":
            source.preamble = "// This moves\n// every line."
        elif kind == "unrelated":
            source.preamble = UNRELATED
        else:
            candidates = [each for each in source.definitions if suits(kind, each)]
            if not candidates:
                continue
            definition = rng.choice(candidates)
            idle = sources is libraries and not looks_copied(program, source, definition)
            if idle and rng.random() < 0.6:  # or few edits would have to trip a guard
                continue
            if kind == "string":
                definition.text = change_one_character(rng, definition.text)
            else:
                definition.constant = draw_constant(rng)
            return Edit(kind, source, str(definition.name))
        return Edit(kind, source, "the file")


def looks_copied(program, source, definition):
    """Whether another link reaches it, going by names alone. This only steers the edits."""
    link, name = program.link_of(source), definition.name
    for other in program.sources if name.kind in DECLARABLE else [source]:
        for caller in (each for each in other.definitions if name in each.calls):
            if other not in link.sources or looks_copied(program, other, caller):
                return True
    return False


def suits(kind, definition):
    if kind == "string":
        return bool(definition.text)
    return kind == {STATIC: "helper", KERNEL: "kernel"}.get(definition.name.kind, "constant")


def change_one_character(rng, text):
    """Keeps the length, and prefers digits, which look like the numbering of printed IR."""
    places = range(text.index(":"), len(text))
    digits = [place for place in places if text[place].isdigit()]
    letters = [place for place in places if text[place].isalpha()]
    place = rng.choice(digits if digits and rng.random() < 0.6 else letters)
    alphabet = "123456789" if text[place].isdigit() else "abcdex"
    return text[:place] + rng.choice(alphabet.replace(text[place], "")) + text[place + 1 :]
