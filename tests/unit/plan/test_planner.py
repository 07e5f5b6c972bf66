"""The planner on generated programs, against a plain search of their call graphs."""

import random

import pytest
from syclink import summary
from syclink.formats.stored.kernel_print import KernelPrint
from syclink.plan.planner import plan_link
from syclink.plan.request import HostLink, ImageOptions, Module, Request, Source, Turn
from syclink.plan.units import grouping
from syclink.summary import DeviceSymbol, Summary
from syclink.targets.parse import parse_targets

TARGETS = parse_targets("spir64,sm_80")
KERNEL = (summary.KERNEL, "weak_odr")


class Program:
    """Stands for the files and the toolchain, as the planner's Facts."""

    producer = runtime_abi = ""

    def __init__(self, seed, files=8):
        generator = random.Random(seed)
        self.runtime = self.device_libraries = self
        functions, variables = [f"f{number}" for number in range(12)], ["g0", "g1", "g2"]
        kernels = [f"K{number}" for number in range(10)]
        homes = {name: generator.randrange(files) for name in (*functions, *variables)}
        self.symbols = {
            name: DeviceSymbol(name, summary.VARIABLE, summary.STRONG, name, state=summary.STATE)
            for name in variables
        }
        for name in (*functions, *kernels):
            calls = generator.sample(functions, generator.randrange(3))
            calls += ["absent"] * (generator.random() < 0.01)
            calls += [generator.choice(variables)] * (generator.random() < 0.1)
            kind = (summary.FUNCTION, summary.STRONG) if name in homes else KERNEL
            self.symbols[name] = DeviceSymbol(
                name, *kind, name, calls, generator.choice((10, 30_000))
            )
        self.summaries, self.sources = {}, []
        for number in range(files):
            own = generator.sample(kernels, 2)
            names = [name for name, home in homes.items() if home == number] + own
            declared = (call for name in names for call in self.symbols[name].mentions)
            symbols = {n: DeviceSymbol(n, summary.FUNCTION, summary.DECLARED, "") for n in declared}
            symbols |= {name: self.symbols[name] for name in names}
            modules = tuple(
                Module(number, 2 * number + at, f"{number}.o", target)
                for at, target in enumerate(TARGETS)
            )
            for module in modules:
                self.summaries[module] = Summary(symbols, {k: KernelPrint(k, "") for k in own})
            taken = number == 0 or generator.random() < 0.6
            place = {"positions": (number,), "turn": Turn(number, -1, number), "lazy": not taken}
            self.sources.append(
                Source(f"{number}.o", modules, taken, "lib.a" * (not taken), **place)
            )

    def object_digest(self, module):
        return module.label

    def launched_types(self, module):
        return frozenset()

    def plan(self, split="auto", **choices):
        request = Request(self.sources, images=ImageOptions(split), **choices)
        return plan_link(request, self, HostLink())

    def summary(self, module):
        return self.summaries[module]

    def may_define(self, module):
        return self.symbols

    def definitions(self, target):
        return frozenset()

    def state(self, target):
        return {}

    def linking_obstacle(self, target):
        return "none here"

    def reached(self, name):
        found = [name]
        for each in found:
            calls = self.symbols[each].mentions if each in self.symbols else ()
            found += [call for call in calls if call not in found]
        return set(found)

    def live_kernels(self):
        modules = (source.modules[0] for source in self.sources if source.taken)
        return {kernel for module in modules for kernel in self.summaries[module].kernels}


@pytest.mark.parametrize("split", ["auto", "per_kernel", "off"])
def test_every_kernel_has_one_unit_that_holds_exactly_what_it_reaches(split):
    failures = 0
    for seed in range(50):
        program = Program(seed)
        plan = program.plan(split=split)
        broken = any("absent" in program.reached(name) for name in program.live_kernels())
        assert {each.name for each in plan.findings} == (
            {"undefined-device-symbol"} if broken else set()
        )
        failures += broken
        for target in TARGETS:
            units = [unit for unit in plan.units if unit.code.target == target]
            assert sorted(name for unit in units for name, _ in unit.kernels) == sorted(
                program.live_kernels()
            )
            assert split != "off" or len(units) == 1
            owners = {}
            for unit in units:
                held = [name for piece in unit.code.slices for name in piece.keep]
                reached = set().union(*(program.reached(name) for name, _ in unit.kernels))
                state = {name for name in held if program.symbols[name].state}
                # A variable that no kernel uses is in some unit too.
                assert sorted(held) == sorted(reached - {"absent"} | state)
                for name in state:
                    assert owners.setdefault(name, unit.name) == unit.name
    assert 0 < failures < 50


def test_order_of_targets_changes_nothing():
    for seed in range(10):
        program = Program(seed)
        assert program.plan(targets=TARGETS) == program.plan(targets=TARGETS[::-1])


def test_an_edit_changes_exactly_the_units_that_reach_it():
    for seed in range(20):
        program = Program(seed)
        before = program.plan().units
        for module in program.summaries.values():
            if module.defines("f0"):
                module.symbols["f0"] = module.symbols["f0"]._replace(digest="edited")
        after = program.plan().units
        for old, new in zip(before, after, strict=True):
            reaches = any("f0" in program.reached(name) for name, _ in old.kernels)
            assert (old.code.digest != new.code.digest) == reaches


def test_adding_or_editing_a_source_disturbs_one_group():
    def groups(costs):
        labels = list(costs)
        found = grouping.stable_groups(labels, list(costs.values()))
        assert sorted(index for group in found for index in group) == list(range(len(labels)))
        return {frozenset(labels[index] for index in group) for group in found}

    generator = random.Random(7)
    for _ in range(30):
        costs = {f"{number}.o": generator.uniform(0.01, 0.08) for number in range(100)}
        before = groups(costs)
        assert len(before) < 20
        assert len(before - groups(costs | {"new.o": 0.05})) <= 1
        assert len(before - groups(costs | {"3.o": costs["3.o"] + 0.02})) <= 1
