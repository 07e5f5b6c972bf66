"""Adds device globals and repeated kernel names to a drawn program.

Calls only add to a variable, so the order of the kernels does not matter. Archive members get
neither, since a variable or a kernel would bring a member into the host link.
"""

from generated.model import OWN_VARIABLE, TABLE, Link, Source


def add_state_and_namesakes(rng, program):
    exported = {}
    for link in program.links:
        objects = link.inputs_of(Source)
        for source in objects:
            names = [OWN_VARIABLE] * (rng.random() < 0.5)
            names += [f"shared_{source.name}"] * (rng.random() < 0.4)
            source.variables = {name: rng.choice((0, 1000)) for name in names}
            source.has_twin = rng.random() < 0.4
            source.local_value = rng.randrange(1, 1 << 30) * (rng.random() < 0.4)
        public = [name for each in objects for name in each.variables if name != OWN_VARIABLE]
        exported[link] = [] if link.version_script else public
        public = public + [name for each in link.inputs_of(Link) for name in exported[each]]
        for source in objects:
            usable = public + [OWN_VARIABLE] * (OWN_VARIABLE in source.variables)
            for definition in (each for each in source.definitions if each.name.kind != TABLE):
                definition.counts = {n: rng.randrange(1, 999) for n in usable if rng.random() < 0.6}
