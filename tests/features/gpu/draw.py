"""Draws a program for GPUs from a seed: a library, its consumer, and a list of Intel targets.

Its sources do without sycl.hpp. Four seeds in a row have the same sources, in the four shapes.
"""

import random
from dataclasses import dataclass

from support.null_gpu import KERNEL_MACRO

from features.draw import SHAPES

GEN, JIT = "spir64_gen", "spir64"
# Plain icpx has no families, so its list has their GPUs.
FAMILIES = {"bmg": ("bmg_g21", "bmg_g31"), "mtl": ("mtl_u", "mtl_h")}
NAMED = ("pvc", "acm_g10", "mtl_h", "bmg_g21", "lnl_m", "ptl_h")
# Maps a value of -device to a GPU that it has, and to a near one that it may not serve.
DEVICE_LISTS = {
    "pvc": ("pvc", "pvc_vg"),
    "acm-g10": ("acm_g10", "acm_g11"),
    "dg2": ("acm_g12", "mtl_h"),
    "bmg": ("bmg_g31", "lnl_m"),
    "ptl": ("ptl_u", "wcl"),
    "pvc,acm-g10": ("acm_g10", "acm_g11"),
    "mtl,bmg": ("mtl_h", "lnl_m"),
    "tgllp:rkl": ("tgllp", "pvc"),
}
GEN_OPTIONS = ("", "", "-exclude_ir", "-exclude_ir", "-options -ze-opt-large-register-file")
KERNELS = 3
_PRELUDE = f"""#include "device_global.hpp"
#ifdef __SYCL_DEVICE_ONLY__
#define ON_DEVICE(value) (value)
#else
#define ON_DEVICE(value) (-1000)
#endif
#define EXTERNAL __attribute__((sycl_device))
{KERNEL_MACRO}"""


@dataclass(frozen=True)
class Targets:
    names: tuple[str, ...]
    gen_options: str
    gpus: tuple[str, ...]
    """The GPUs to launch on. The targets serve the first."""

    @property
    def for_plain_icpx(self):
        names = (gpu for name in self.names for gpu in FAMILIES.get(name, (name,)))
        return ",".join(dict.fromkeys(n if n in (GEN, JIT) else f"intel_gpu_{n}" for n in names))

    @property
    def link_flags(self):
        return (f"-Xsycl-target-backend={GEN}", self.gen_options) if self.gen_options else ()


@dataclass(frozen=True)
class Program:
    library: str
    consumer: str
    split: str
    shape: str
    linker: str
    targets: Targets

    def __str__(self):
        targets = f"{','.join(self.targets.names)} [{self.targets.gen_options}]"
        return f"{self.shape}, split {self.split}, {self.linker}: {targets}"


def draw_program(seed):
    recipe, shape = seed // len(SHAPES), SHAPES[seed % len(SHAPES)]
    dice = random.Random(f"GPU recipe {recipe}")
    library, consumer = draw_sources(dice)
    split = dice.choice(("auto", "auto", "off", "per_kernel"))
    targets = draw_targets(dice, recipe)
    linker = random.Random(f"GPU seed {seed}").choice(("bfd", "lld"))
    return Program(library, consumer, split, shape, linker, targets)


def draw_targets(dice, recipe):
    """The recipes take turns: spir64_gen and a GPU, a GPU, spir64_gen, a family, and spir64."""
    has_gen, has_named = recipe % 5 in (0, 2), recipe % 5 in (0, 1)
    names, options, gpus = [], "", []
    if has_gen:
        devices = dice.choice(list(DEVICE_LISTS))
        names.append(GEN)
        options = f"-device {devices} {dice.choice(GEN_OPTIONS)}".strip()
        gpus += DEVICE_LISTS[devices]
    if has_named:
        names += (named := dice.sample(NAMED, 1 if has_gen else dice.choice((1, 2))))
        gpus += named
    if recipe % 5 == 3:
        names.append(family := dice.choice(list(FAMILIES)))
        gpus.append(dice.choice(FAMILIES[family]))
    if not names or dice.random() < 0.4:
        names.append(JIT)
    gpus += dice.sample(NAMED, 1 if len(gpus) < 3 else 0)
    if dice.random() < 0.3:
        dice.shuffle(names)
    return Targets(tuple(names), options, tuple(dict.fromkeys(gpus)))


def draw_sources(dice):
    """Each function may use a variable or another function, on a path that its caller chooses.

    The compiler cannot see a constant choice across sources, so it is a backend that removes the
    path, and with it perhaps the last use of the variable or the function.
    """
    shared, library, functions = [], [], []
    for number in range(dice.randint(2, 4)):
        name, function = f"variable{number}", f"function{number}"
        kind = dice.choice(("external", "external", "inline", "static", "function"))
        use = f"++{name}.get()"
        if kind == "external":
            shared.append(f"extern EXTERNAL_GLOBAL Global<int> {name};")
            library.append(f"EXTERNAL_GLOBAL Global<int> {name};")
        elif kind == "inline":
            shared.append(f"inline Global<int> {name};")
        elif kind == "static":
            library.append(f"static Global<int> {name};")
        else:
            use = f"helper{number}(x)"
            library.append(f"__attribute__((noinline)) int {use.replace('x', 'int x')} {{")
            library.append(f"  return x * x + {number}; }}")
        if functions and dice.random() < 0.3:
            use += f" + {dice.choice(functions)}(x, {dice.choice(('false', 'true'))})"
        shared.append(f"EXTERNAL int {function}(int x, bool uses);")
        library.append(f"EXTERNAL int {function}(int x, bool uses) {{")
        library.append(f"  return ON_DEVICE(uses ? {use} : 2 * x); }}")
        functions.append(function)

    def kernel(number):
        called = dice.sample(functions, dice.randint(1, 2))
        choices = ("false", "false", "true", "x > 5")
        calls = " + ".join(f"{each}(x, {dice.choice(choices)})" for each in called)
        return f"KERNEL(K{number}, {calls})"

    library.append(kernel(0))
    consumer = [kernel(number) for number in range(1, KERNELS)]
    return ("\n".join([_PRELUDE, *shared, *lines, ""]) for lines in (library, consumer))
