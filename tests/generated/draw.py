"""Draws a program from a seed.

Nothing here predicts a value. The drawing only makes it likely that a graph links, and keeps to
graphs on which the host's linker and loader bind as device code must:

- A library calls into other libraries only by names with one definition in the program, since the
  loader would interpose any other.
- Device-only code calls only device-only code, and an archive member's definitions are all
  device-only or none is. So the host link takes the same members with or without device calls.
- A device-only member has a kernel only if host code calls into it.
- lld takes members in the order of an object's symbol table, which is each compiler's own. There,
  no two members in one link define the same name.
"""

import random

from generated.model import (
    CLASS,
    DECLARABLE,
    FUNCTION,
    INLINE,
    KERNEL,
    STATIC,
    TABLE,
    TEMPLATE,
    Archive,
    Definition,
    Link,
    Name,
    Program,
    Source,
)
from generated.state import add_state_and_namesakes

PHRASES = (
    *("no common factor", "too weak here", "bad global id", "n=%d; preds = %7", "at, !dbg !3"),
    *("@name", "internal constant", 'say "hidden"', "%struct.anon.2 #4", "a\\22\n; define"),
)
SPLIT_MODES = ("off", "per_source", "per_kernel", "auto")


def draw_program(seed, attempt=0):
    """Later attempts keep the seed's target, linker and number of libraries."""
    fixed = random.Random(seed)
    target = weighted(fixed, {"spir64": 6, "spir64_x86_64": 1})
    linker = weighted(fixed, {"bfd": 6, "gold": 1, "lld": 1, "mold": 1})
    device_only_share = weighted(fixed, {0: 2, 0.5: 2, 1: 1})
    libraries = weighted(fixed, {0: 7, 1: 8, 2: 4, 3: 1})
    rng = random.Random(f"{seed}/{attempt}")
    program = Program(target, linker, draw_links(rng, libraries, target))
    Contents(rng, program, device_only_share).fill()
    add_state_and_namesakes(rng, program)
    return program


def weighted(rng, weights):
    return rng.choices(list(weights), list(weights.values()))[0]


def draw_constant(rng):
    """Large and odd, so that the optimizer treats all constants alike."""
    return rng.randrange(1 << 24, 1 << 32) | 1


def draw_links(rng, libraries, target):
    links = [Link(f"lib{word}.so") for word in ("red", "green", "blue")[:libraries]] + [Link("app")]
    count = max(weighted(rng, {4: 4, 5: 3, 6: 2, 7: 1}), len(links) + 1)
    owners = links + rng.choices([*links, links[-1]], k=count - len(links))
    for place, link in enumerate(links):
        numbers = [number for number, owner in enumerate(owners) if owner is link]
        first, *others = (draw_source(rng, f"s{number}", link.shared) for number in numbers)
        archives = []
        for source in others:
            if rng.random() < 0.3:
                link.inputs.append(source)
            elif archives and rng.random() < 0.45:
                rng.choice(archives).members.append(source)
            else:
                thin, whole = rng.random() < 0.3, rng.random() < 0.15
                archives.append(Archive(f"lib{source.name}.a", [source], thin, whole))
        link.inputs += archives + [a for a in archives if not a.whole and rng.random() < 0.25]
        needed = {library for other in links for library in other.inputs_of(Link)}
        for library in links[:place]:
            if rng.random() < 0.6 or (not link.shared and library not in needed):
                link.inputs.append(library)
        rng.shuffle(link.inputs)
        link.inputs.insert(0 if rng.random() < 0.7 else rng.randint(0, len(link.inputs)), first)
        link.grouped = bool(archives) and rng.random() < 0.25
        draw_options(rng, link, target)
    return links


def draw_source(rng, name, in_library):
    flags = [weighted(rng, {"-O0": 2, "-O1": 1, "-O2": 5, "-O3": 1})]
    flags += ["-g"] * (rng.random() < 0.25)
    flags += ["-fvisibility=hidden"] * (rng.random() < (0.2 if in_library else 0.05))
    return Source(name, flags, draw_constant(rng))


def draw_options(rng, link, target):
    link.driver = weighted(rng, {"g++": 2, "icpx": 1})
    link.by_search = rng.random() < 0.5
    if rng.random() < 0.4:
        link.sycl_flags += ["-fsycl", f"-fsycl-targets={target}"]
    if rng.random() < 0.6:
        link.sycl_flags.append(f"-fsycl-device-code-split={rng.choice(SPLIT_MODES)}")
    if rng.random() < 0.2:
        link.sycl_flags += ["-O2", "-g"]
    archives = link.inputs_of(Archive)
    if link.shared and archives and rng.random() < 0.4:
        excluded = rng.choice(["ALL", rng.choice(archives).file])
        link.linker_flags.append(f"-Wl,--exclude-libs,{excluded}")


def symbol_pattern(rng, name):
    """Matches the name's symbols in a version script."""
    mangled = f"{len(str(name))}{name}"
    if name.kind == FUNCTION:
        return rng.choice([f"_Z{mangled}j", f'extern "C++" {{ "{name}(unsigned int)"; }}'])
    return str(name) if name.kind == TABLE else f"_Z*{mangled}*"


class Contents:
    """Fills a program's sources with definitions, and those with calls."""

    def __init__(self, rng, program, device_only_share):
        self.rng, self.program = rng, program
        kinds = [weighted(rng, {FUNCTION: 8, CLASS: 2, TEMPLATE: 2}) for _ in range(5)]
        kinds.insert(rng.randint(1, 5), INLINE)
        kinds += [TABLE] * (rng.random() < 0.3)
        # Ranks are even, which leaves room for the private helpers.
        self.names = [
            Name(kind, 10 + 2 * place, rng.random() < device_only_share)
            for place, kind in enumerate(kinds)
        ]
        self.exports = {}
        """The names that each library is sure to export."""
        self.device_only = {}
        """Whether each archive member's definitions are device-only."""
        self.taken = set()
        """The sources that are sure to be in their host link."""
        self.kernels = self.literals = 0

    def fill(self):
        for link in self.program.links:
            self.choose_members(link)
            for source in link.sources:
                self.define_names(link, source)
            if link.shared:
                self.choose_exports(link)
        for link in self.program.links:
            for source in link.sources:
                self.define_kernels(link, source)
                for definition in source.definitions:  # grows by the helpers that are called
                    self.draw_calls(link, source, definition)

    def choose_members(self, link):
        """Gives each member its class, and has host code ask for some."""
        rng = self.rng
        self.taken.update(link.inputs_of(Source))
        for archive in link.inputs_of(Archive):
            earlier = link.inputs[: link.inputs.index(archive)]
            callers = [each for each in earlier if isinstance(each, Source)]
            for member in archive.members:
                self.device_only[member] = rng.choice(self.names).device_only
                if archive.whole:
                    self.taken.add(member)
                elif rng.random() < 0.25:
                    self.taken.add(member)
                    if callers:
                        rng.choice(callers).host_calls.append(member)
                    else:
                        link.linker_flags.append(f"-Wl,-u,host_{member.name}")

    def may_define(self, link, source, name):
        if source not in self.device_only:
            return True
        if self.program.linker == "lld" and any(other.defines(name) for other in link.members):
            return False
        return name.device_only == self.device_only[source]

    def define_names(self, link, source):
        rng = self.rng
        names = [n for n in self.names if n.kind != INLINE and self.may_define(link, source, n)]
        count = rng.randint(0, 2) if source is link.sources[0] else rng.randint(1, 3)
        if link.inputs_of(Link) and count and rng.random() < 0.5:
            count -= 1  # leaves more calls to the libraries
        for name in rng.sample(names, min(count + link.shared, len(names))):
            weak = name.kind == FUNCTION and rng.random() < 0.3
            rivals = [
                other
                for other in link.sources
                for each in other.definitions
                if each.name == name and not each.weak
            ]
            if rivals and name.kind != TEMPLATE and not weak:
                # Two strong definitions link only while the linker leaves a member out.
                certain = source in self.taken and self.taken.intersection(rivals)
                crowded = any(len(each.definitions) > 1 for each in (source, *rivals))
                if certain or (crowded and rng.random() < 0.7):
                    if name.kind != FUNCTION:
                        continue
                    weak = True
            definition = self.define(source, name)
            definition.weak = weak
            if "-fvisibility=hidden" in source.flags:
                definition.visibility = "VISIBLE" * (rng.random() < 0.4)
            else:
                definition.visibility = "HIDDEN" * (rng.random() < (0.2 if link.shared else 0.05))

    def define(self, source, name):
        rng = self.rng
        definition = Definition(name, draw_constant(rng))
        source.definitions.append(definition)
        if name.kind != TABLE:
            definition.noinline = rng.random() < 0.6
            definition.has_lambda = name.kind in (FUNCTION, STATIC, KERNEL) and rng.random() < 0.2
            if rng.random() < 0.25:
                # The number keeps literals apart, which the compiler would merge.
                self.literals += 1
                definition.text = f"{self.literals}: " + " ".join(rng.sample(PHRASES, 2))
        return definition

    def choose_exports(self, link):
        rng = self.rng
        excluding = any("--exclude-libs" in flag for flag in link.linker_flags)
        defined, offered, hidden = [], set(), set()
        for source in link.sources:
            for each in source.definitions:
                defined.append(each.name)
                if source in self.taken:
                    offered.add(each.name)
                by_flag = "-fvisibility=hidden" in source.flags and not each.visibility
                if by_flag or each.visibility == "HIDDEN" or (excluding and source in link.members):
                    hidden.add(each.name)
        defined = list(dict.fromkeys(defined))
        if len(defined) > 1 and rng.random() < 0.3:
            local = rng.sample(defined, rng.randint(1, len(defined) // 2))
            hidden.update(local)
            if rng.random() < 0.5:
                listed = "".join(f" {symbol_pattern(rng, name)};" for name in local)
                link.version_script = f"{{ local:{listed} }};\n"
            else:
                kept = (name for name in defined if name not in local)
                listed = "".join(f" {symbol_pattern(rng, name)};" for name in kept)
                link.version_script = f"{{ global:{listed} local: *; }};\n"
        self.exports[link] = offered - hidden

    def define_kernels(self, link, source):
        if source not in self.taken and self.device_only[source]:
            return
        first = not link.shared and source is link.sources[0]
        for _ in range(weighted(self.rng, {1: 2, 2: 1} if first else {0: 5, 1: 4})):
            self.kernels += 1
            self.define(source, Name(KERNEL, self.kernels))

    def may_call(self, link, source, name):
        if name.kind == INLINE:
            return source.defines(name) or self.may_define(link, source, name)
        if any(each.defines(name) for each in link.sources if each in self.taken):
            return self.is_unambiguous(link, name)
        holder = next(a for a in link.inputs if source in getattr(a, "members", [a]))
        start = 0 if self.program.linker in ("lld", "mold") else link.inputs.index(holder)
        if link.grouped and isinstance(holder, Archive):
            start = 0
        later = [a for a in link.inputs[start:] if isinstance(a, Archive)]
        offered = any(member.defines(name) for archive in later for member in archive.members)
        offered |= any(name in self.exports[library] for library in link.inputs_of(Link))
        return offered and self.is_unambiguous(link, name)

    def is_unambiguous(self, link, name):
        """Whether the loader cannot give a library another definition than its link did."""
        if not link.shared or any(source.defines(name) for source in link.inputs_of(Source)):
            return True
        owners = [self.program.link_of(s) for s in self.program.sources if s.defines(name)]
        return len(owners) == 1 or not set(owners).intersection(link.inputs_of(Link))

    def draw_calls(self, link, source, definition):
        rng, caller = self.rng, definition.name
        if caller.kind == TABLE:
            return
        rank = 0 if caller.kind == KERNEL else caller.rank
        names = [
            name
            for name in self.names
            if name.rank > rank
            and (name.device_only or not caller.device_only)
            and self.may_call(link, source, name)
        ]
        count = rng.randint(2, 4) if caller.kind == KERNEL else rng.randint(0, 2)
        definition.calls = rng.sample(names, min(count, len(names)))
        imported = [n for n in names if not any(each.defines(n) for each in link.sources)]
        if imported and not set(imported).intersection(definition.calls) and rng.random() < 0.6:
            definition.calls.append(rng.choice(imported))
        if caller.kind != STATIC and rng.random() < 0.3:
            definition.calls.append(Name(STATIC, rank + 1, caller.device_only))
        for name in definition.calls:
            if name.kind not in DECLARABLE and not source.defines(name):
                self.define(source, name)
