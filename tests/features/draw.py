"""Draws a program from a seed.

Four seeds in a row have the same objects and flags, called a recipe, in the four shapes. The
recipes take turns through the families and the flag sets, so that a long run has every pair.
"""

import random
from dataclasses import dataclass, replace

from features.catalog import (
    CPU,
    FAMILIES,
    JIT,
    NEW_DRIVER,
    NO_RDC,
    SANITIZERS,
    SPLITS,
    Family,
    FlagSet,
)

SHAPES = OBJECTS, ARCHIVE, PRELINKED, SHARED = "objects", "archive", "prelinked", "shared"
CUT, COLD = "cut", "cold and warm"
TURNS = len(FAMILIES) + 1
"""The sanitizers share one turn, since they are slow to run."""
TRIES_OF_ONE_FLAG_SET = 3
SHORTCUTS_TURN = 5
"""One recipe in so many may be built with the compile's shortcuts."""
SPLIT_FLAG = "-fsycl-device-code-split="


@dataclass(frozen=True)
class Source:
    family: Family
    half: str
    flag_set: FlagSet

    @property
    def name(self):
        return f"{self.family.stem}_{self.half}"

    @property
    def right_values(self):
        return getattr(self.family, self.half)


@dataclass(frozen=True)
class Program:
    sources: tuple[Source, ...]
    link_flags: tuple[str, ...]
    shape: str
    in_library: tuple[Source, ...]
    is_linked_cold: bool

    @property
    def in_executable(self):
        return tuple(source for source in self.sources if source not in self.in_library)

    @property
    def split(self):
        return next((each for each in SPLITS if SPLIT_FLAG + each in self.link_flags), "auto")

    @property
    def right_values(self):
        values = {"exit status": 0}
        for source in self.sources:
            values |= source.right_values
        return values

    @property
    def coverage(self):
        """The pairs of a feature and a shape that this program has."""
        pairs = set()
        for source in self.sources:
            shapes = [self.shape]
            shapes += [CUT] if "-DHEAVY" in source.flag_set.compile_only else []
            shapes += [COLD] if self.is_linked_cold else []
            pairs |= {(feature, shape) for feature in source.family.features for shape in shapes}
        return pairs

    def sources_of(self, stem):
        return [source for source in self.sources if source.family.stem == stem]

    def __str__(self):
        sources = ", ".join(f"{source.name} ({source.flag_set.name})" for source in self.sources)
        return f"{self.shape}: {sources}; {' '.join(self.link_flags)}"


def draw_program(seed, redraws=0):
    recipe, shape = seed // len(SHAPES), SHAPES[seed % len(SHAPES)]
    dice = random.Random(f"recipe {recipe} {redraws}")
    sources = draw_sources(dice, recipe, redraws)
    link_flags = draw_link_flags(dice, sources)
    dice = random.Random(f"seed {seed}")
    is_linked_cold, takes_callers = dice.random() < 0.3, dice.random() < 0.2
    in_library = [each for each in sources if each.half == "library" or takes_callers]
    return Program(
        sources, link_flags, shape, () if shape == OBJECTS else tuple(in_library), is_linked_cold
    )


def draw_sources(dice, recipe, redraws):
    lap, turn = divmod(recipe, TURNS)
    if turn < len(FAMILIES):
        family = FAMILIES[turn]
    else:
        lap, kind = divmod(lap, len(SANITIZERS))
        family, lap = SANITIZERS[kind], lap + kind
    flag_set = family.flag_sets[(lap + turn) % len(family.flag_sets)]
    if redraws >= TRIES_OF_ONE_FLAG_SET:
        flag_set = dice.choice(family.flag_sets)
    sources = draw_halves(dice, family, flag_set)
    if family in FAMILIES and dice.random() < 0.35:
        other = dice.choice([each for each in FAMILIES if each is not family])
        if any(each.mode == flag_set.mode for each in other.flag_sets):
            sources += draw_halves(dice, other, draw_partner(dice, flag_set, other.flag_sets))
    dice.shuffle(sources)
    # With two flag sets, the ballast's weak function would differ, which prelinking refuses.
    are_alike = len({each.flag_set for each in sources}) == 1
    if recipe % SHORTCUTS_TURN == 0 and are_alike and all(s.family.can_be_padded for s in sources):
        sources = [replace(each, flag_set=each.flag_set.with_shortcuts) for each in sources]
    return tuple(sources)


def draw_halves(dice, family, flag_set):
    sources = [Source(family, "library", flag_set)]
    if NO_RDC not in flag_set.mode and dice.random() < 0.8:
        callable_sets = [each for each in family.flag_sets if each.targets == flag_set.targets]
        sources.append(Source(family, "caller", draw_partner(dice, flag_set, callable_sets)))
    return sources


def draw_partner(dice, flag_set, choices):
    """A flag set whose objects can be linked with this one's. Most often it is the same."""
    if dice.random() < 0.65 and flag_set in choices:
        return flag_set
    return dice.choice([each for each in choices if each.mode == flag_set.mode])


def draw_link_flags(dice, sources):
    targets = [each for each in (JIT, CPU) if any(each in s.flag_set.targets for s in sources)]
    flags = [f"-fsycl-targets={','.join(targets)}"]
    needed = (flag for s in sources for flag in (*s.flag_set.link_too, *s.family.link_too))
    flags += dict.fromkeys(needed)
    splits = [split for split in SPLITS if all(split in s.family.splits(s) for s in sources)]
    if "auto" in splits and dice.random() < 0.4:
        splits = ["auto"]
    if (split := dice.choice(splits)) != "auto":
        flags.append(SPLIT_FLAG + split)
    if dice.random() < 0.5:
        flags.append(dice.choice(("-O0", "-O1", "-O2", "-O3")))
    if dice.random() < 0.2:
        flags.append("-g")
    if dice.random() < 0.2 and NEW_DRIVER not in flags:  # that driver passes it to the host linker
        flags.append("--offload-compress")
    is_self_contained = all(each.half == "library" and not each.flag_set.mode for each in sources)
    if is_self_contained and dice.random() < 0.4:
        flags.append(NO_RDC)
    return tuple(flags)
