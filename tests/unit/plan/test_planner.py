"""The planner on generated programs, against a plain search of their call graphs."""

import random

import pytest
from syclink.formats.summary import FUNCTION, KERNEL, ODR, STRONG, Entry, State, Summary
from syclink.plan import grouping
from syclink.plan.findings import Policy, finding
from syclink.plan.model import Module, Request, Source
from syclink.plan.planner import plan_link
from syclink.targets.parse import parse_targets

TARGETS = parse_targets("spir64,sm_80")


class Program:
    """Stands for the files and the toolchain, as the planner's Facts."""

    producer = runtime_abi = ""

    def __init__(self, seed, files=8):
        generator = random.Random(seed)
        self.toolchain = self
        self.functions = [f"f{number}" for number in range(12)]
        homes = {name: generator.randrange(files) for name in self.functions}
        self.entries = {}
        for name in [*self.functions, *(f"K{number}" for number in range(10))]:
            calls = generator.sample(self.functions, generator.randrange(3))
            calls += ["absent"] * (generator.random() < 0.01)
            state = [State((f"g{generator.randrange(3)}",), False, False)] * (
                generator.random() < 0.1
            )
            kind, linkage = (FUNCTION, STRONG) if name in homes else (KERNEL, ODR)
            references = tuple((call,) for call in calls)
            weight = generator.choice((10, 30_000))
            self.entries[name] = Entry(
                name, kind, linkage, False, False, name, weight, references, tuple(state), ()
            )
        self.summaries, self.sources = {}, []
        for number in range(files):
            names = [name for name, home in homes.items() if home == number]
            names += generator.sample([name for name in self.entries if name not in homes], 2)
            modules = tuple(Module(number, number, f"{number}.o", target) for target in TARGETS)
            for module in modules:
                self.summaries[module] = Summary(
                    {n: self.entries[n] for n in names}, (), (), "", "", "", ""
                )
            taken = number == 0 or generator.random() < 0.6
            self.sources.append(
                Source(f"{number}.o", modules, taken, "" if taken else "lib.a", (number,))
            )

    def summary(self, module):
        return self.summaries[module]

    def may_define(self, module, symbol):
        return True

    def _no(self, *_):
        return False

    supplies = is_builtin = has_fallback = is_older_than = has_newer_runtime_than = _no

    def runtime_linking_obstacle(self, target):
        return "none here"

    def reached(self, name):
        found = [name]
        for each in found:
            calls = self.entries[each].references if each in self.entries else ()
            found += [call for (call,) in calls if call not in found]
        return set(found)

    def live_kernels(self):
        modules = (source.modules[0] for source in self.sources if source.taken)
        return {kernel.name for module in modules for kernel in self.summaries[module].kernels}


@pytest.mark.parametrize("split", ["auto", "per_kernel", "off"])
def test_every_kernel_has_one_unit_that_holds_exactly_what_it_reaches(split):
    failures = 0
    for seed in range(150):
        program = Program(seed)
        plan = plan_link(Request(program.sources, split=split), program)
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
                held = {root for piece in unit.code.slices for root in piece.roots}
                assert held == set().union(*(program.reached(name) for name, _ in unit.kernels)) - {
                    "absent"
                }
                for state in (state for name in held for state in program.entries[name].state):
                    assert owners.setdefault(state.chain, unit.name) == unit.name
    assert 0 < failures < 150


def test_order_of_targets_changes_nothing():
    for seed in range(30):
        program = Program(seed)
        forward, backward = (
            plan_link(Request(program.sources, targets=t), program)
            for t in (TARGETS, TARGETS[::-1])
        )
        assert forward == backward


def test_an_edit_changes_exactly_the_units_that_reach_it():
    for seed in range(50):
        program = Program(seed)
        before = plan_link(Request(program.sources), program).units
        for module in program.summaries.values():
            if "f0" in module.entries:
                module.entries["f0"] = module.entries["f0"]._replace(digest="edited")
        after = plan_link(Request(program.sources), program).units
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
    for _ in range(100):
        costs = {f"{number}.o": generator.uniform(0.01, 0.08) for number in range(100)}
        before = groups(costs)
        assert len(before) < 20
        assert len(before - groups(costs | {"new.o": 0.05})) <= 1
        assert len(before - groups(costs | {"3.o": costs["3.o"] + 0.02})) <= 1


@pytest.mark.parametrize(
    ("file", "allowed"),
    [
        ("m.o", True),
        ("liba.a", True),
        ("./lib/liba.a", True),
        ("/src/lib/liba.a", True),
        ("liba.a(m.o)", True),
        ("lib*.a", True),
        ("a.a", False),
        ("other/liba.a", False),
    ],
)
def test_allow_by_file(file, allowed):
    policy = Policy.parse(True, [f"Missing_Target:{file}"])
    findings = policy.apply([finding("missing-target", "", ["lib/liba.a(m.o)"])])
    assert policy.fails(findings) != allowed
