"""How kernels are divided into units, as docs/reference/cache.md describes it."""

import pytest
from support import plans as p
from support.plans import AMD, CPU, JIT, SM_80, SM_90, archive, function, kernel, link, obj, taken
from syclink import summary
from syclink.plan.request import OutputKind

SLOW = 100_000  # instructions that are too many for any target to group
VIRTUAL = {"unsplittable": summary.VIRTUAL_FUNCTIONS}


def source(name, *uses, weight=SLOW, **fields):
    return obj(f"{name}.o", kernel(name, *uses, weight=weight, source=name), **fields)


def heavy(*items, uses=(), count=40, weight=1000, target=CPU, **fields):
    """A source that is slow to build."""
    kernels = (kernel(f"K{n}", *uses, weight=weight + n, source="a") for n in range(count))
    return obj("heavy.o", *kernels, *items, targets=[target], **fields)


def is_together(made, *kernels, target=CPU):
    return len({made.unit(name, target).name for name in kernels}) == 1


@pytest.mark.parametrize(
    ("split", "units"),
    [
        ("auto", ["A B", "C"]),
        ("per_source", ["A B", "C"]),
        ("per_kernel", ["A", "B", "C"]),
        ("off", ["A B C"]),
    ],
)
def test_split_mode_gives_the_first_division(split, units):
    two = obj("two.o", kernel("A", "large"), kernel("B", "large"), function("large", weight=SLOW))
    made = link(two, source("C"), split=split)
    assert made.units() == units
    assert {(unit.split, unit.is_piece) for unit in made.plan.units} == {(split, False)}
    assert len({unit.name for unit in made.plan.units}) == len(units)


def test_unit_is_named_after_its_target_and_first_file():
    two = obj("dir/two.o", kernel("A", weight=SLOW), kernel("B", weight=SLOW))
    names = [unit.name for unit in link(two, split="per_kernel").plan.units]
    assert names == ["spir64/two.o", "spir64/two.o#2"]
    assert link(two, source("C"), split="off").unit("A").name == "spir64/two.o+1"


@pytest.mark.parametrize("split", ["auto", "per_source", "per_kernel"])
@pytest.mark.parametrize(
    ("item", "units"),
    [
        (p.device_global("v"), ["A B", "C"]),
        (p.device_global("v", image_scope=True), ["A B", "C"]),
        (p.variable("v", state=summary.STATE), ["A B", "C"]),
        (p.variable("v", is_work_group=True), ["A", "B", "C"]),
        (p.variable("v"), ["A", "B", "C"]),
    ],
)
def test_kernels_that_share_a_mutable_variable_share_a_unit(split, item, units):
    helpers = obj("v.o", item, function("get", "v"), function("pure"))
    line = source("A", "v", "pure"), source("B", "get"), source("C", "pure"), helpers
    assert link(*line, split=split).units() == units


@pytest.mark.parametrize(
    "reason",
    [summary.VIRTUAL_FUNCTIONS, summary.SANITIZER, summary.POINTER_CALL, summary.UNRECOGNISED],
)
def test_some_features_make_one_unit_if_a_kernel_reaches_their_module(reason):
    helper = obj("f.o", function("f"), unsplittable=reason)
    made = link(source("A", "f"), source("B"), helper, split="per_kernel")
    assert (made.units(), made.plan.notes) == (["A B"], (f"spir64 is one unit: it uses {reason}",))
    assert made.unit("A").split == "per_kernel"
    assert link(source("A"), source("B"), helper).units() == ["A", "B"]
    # A library's virtual functions and sanitizer stay in its own images.
    stays = reason in (summary.VIRTUAL_FUNCTIONS, summary.SANITIZER)
    made = link(source("A", "f"), source("B"), p.shared("lib.so", helper))
    assert made.units() == (["A", "B"] if stays else ["A B"])


def test_uncalled_functions_stay_only_if_the_flag_asks():
    unused = obj("f.o", p.weak("f"), p.inline("g")), obj("strong.o", function("f"))
    made = link(source("A"), source("B"), *unused, keeps_functions=True)
    assert made.origins("A") == {"A": "A.o", "B": "B.o", "f": "strong.o"}
    assert link(source("A"), *unused).origins("A") == {"A": "A.o"}
    assert link(*unused, keeps_functions=True).plan.targets == ()


@pytest.mark.parametrize("target", [CPU, p.GEN, p.PVC, SM_80, AMD])
def test_slow_source_is_cut_for_targets_that_are_compiled_ahead_of_time(target):
    made = link(heavy(target=target))
    assert 2 < len(made.plan.units) < 20
    assert all(unit.is_piece and unit.kind.is_piece for unit in made.plan.units)
    assert sorted(" ".join(made.units(target)).split()) == sorted(f"K{n}" for n in range(40))


@pytest.mark.parametrize("weight", [70, SLOW])
def test_source_that_is_slow_to_launch_is_cut_into_eight_pieces_at_most(weight):
    made = link(heavy(target=JIT, count=60, weight=weight))
    assert len(made.plan.units) == 8
    assert sorted(" ".join(made.units()).split()) == sorted(f"K{n}" for n in range(60))


def test_tiny_kernels_for_an_intel_gpu_make_few_images():
    tiny = (kernel(f"K{n}", weight=5, source="a") for n in range(100))
    assert 1 < len(link(obj("tiny.o", *tiny, targets=[p.GEN])).plan.units) <= 4


def test_kernels_of_one_member_are_grouped_under_per_kernel():
    def member(name):
        return taken(obj(f"{name}.o", *(kernel(f"{name}{n}", weight=5) for n in range(20))))

    units = link(archive("lib.a", member("A"), member("B")), split="per_kernel").units()
    assert [{name[0] for name in unit.split()} for unit in units] == [{"A"}, {"B"}]


def test_source_stays_whole_otherwise():
    for made in (
        link(heavy(target=JIT, count=16, weight=30)),
        link(heavy(function("large", weight=SLOW), uses=["large"], target=JIT)),
        link(heavy(count=8, weight=10)),
        link(heavy(), split="per_source"),
        link(heavy(), compresses=True),
        link(heavy(kernel("_ZTS23__sycl_service_kernel__"))),
        link(heavy(function("large", weight=SLOW), uses=["large"])),
        link(heavy(p.device_global("v"), uses=["v"])),
        link(heavy(uses=["rand"])),
        link(heavy(unsplittable=summary.POINTER_CALL)),
    ):
        assert [unit.is_piece for unit in made.plan.units] == [False]


def test_kernels_stay_with_their_wrappers_and_those_that_share_their_state():
    names = [f"_ZTS2W{n}" for n in range(8)]
    wrappers = [f"_ZTSN4sycl3_V16detail19__pf_kernel_wrapperI2W{n}EE" for n in range(8)]
    drawing = [kernel(f"R{n}", "rand", source="a") for n in range(8)]
    made = link(heavy(*map(kernel, names + wrappers), *drawing))
    assert not is_together(made, *names)
    assert all(is_together(made, *pair) for pair in zip(names, wrappers, strict=True))
    assert is_together(made, *(f"R{n}" for n in range(8)))


def test_state_of_rand_joins_only_the_kernels_of_one_source():
    assert link(source("A", "rand"), source("B", "rand")).units() == ["A", "B"]
    two = obj("two.o", *(kernel(name, "rand", weight=SLOW, source="two") for name in "AB"))
    assert link(two, split="per_kernel").units() == ["A", "B"]


def test_with_compression_only_a_large_source_is_cut_and_equal_sizes_stay_together():
    assert len(link(heavy(count=79), compresses=True).plan.units) == 1
    assert len(link(heavy(count=80), compresses=True).plan.units) == 2
    twins = [kernel(f"T{n}", weight=5) for n in range(8)]
    made = link(heavy(*twins, count=400), compresses=True)
    assert len(made.plan.units) == 4
    assert is_together(made, *(f"T{n}" for n in range(8)))


def test_adding_a_kernel_disturbs_one_piece():
    before, after = (set(link(heavy(count=count)).units(CPU)) for count in (40, 41))
    assert len(before - after) == 1


def quick(count, weight=10, **fields):
    return [source(f"K{n}", weight=weight, **fields) for n in range(count)]


def test_quick_sources_are_grouped_and_slow_ones_are_not():
    assert link(*quick(3), source("Slow")).units() == ["K0 K1 K2", "Slow"]
    assert link(*quick(3), kind=OutputKind.SEPARATE_LINK).units() == ["K0 K1 K2"]
    assert 1 < len(link(*quick(100)).units()) < 10


def test_quick_kernels_of_one_source_are_grouped_in_per_kernel_mode():
    assert 1 < len(link(heavy(target=JIT, count=100, weight=10), split="per_kernel").units()) < 10


def test_files_of_one_name_form_no_slow_group():
    line = [each._replace(label=f"{n}/a.o") for n, each in enumerate(quick(4, 30_000))]
    assert (len(link(*line).units()), len(link(*line[:2]).units())) == (4, 1)


@pytest.mark.parametrize(
    ("count", "weight", "left", "grouped"),
    [
        (8, 10, 0, False),
        (8, 10, 1, False),
        (9, 10, 0, True),
        (9, 6000, 0, True),
        (9, 10, 1, True),
        (9, 6000, 1, False),
    ],
)
def test_members_are_grouped_only_if_nine_are_taken(count, weight, left, grouped):
    members = [*map(taken, quick(count, weight)), *[source("Left")] * left]
    units = link(archive("lib.a", *members), source("Own", weight=10)).units()
    assert (len(units) == 2) if grouped else (len(units) == count + 1)
    assert "Own" in units


def test_kernels_that_share_state_across_archives_are_not_grouped_further():
    member = taken(obj("m.o", kernel("M", "v"), p.device_global("v")))
    members = archive("lib.a", member, *map(taken, quick(9)))
    assert "A M" in link(source("A", "v", weight=10), source("B", weight=10), members).units()


def test_architectures_of_one_vendor_are_divided_alike_and_batched():
    targets = [SM_80, JIT, SM_90, AMD]
    line = source("A", targets=targets), source("B", targets=[SM_90])
    batches = [[unit.name for unit in batch] for batch in link(*line).plan.batches]
    assert batches == [
        ["amd_gpu_gfx90a/A.o"],
        ["nvidia_gpu_sm_80/A.o", "nvidia_gpu_sm_90/A.o"],
        ["nvidia_gpu_sm_90/B.o"],
        ["spir64/A.o"],
    ]
    line = source("A", weight=1, targets=targets), source("B", weight=1, targets=[SM_90])
    assert link(*line).units(SM_90) == ["A", "B"]
    whole = p.joined(source("A", targets=[SM_80]), source("A", targets=[SM_90], **VIRTUAL))
    assert link(whole, source("B", targets=[SM_80, SM_90])).units(SM_80) == ["A B"]


def test_unit_weighs_what_it_reaches():
    made = link(source("A", "f"), source("B"), obj("f.o", function("f", weight=7), function("g")))
    assert (made.unit("A").weight, made.unit("B").weight) == (SLOW + 7, SLOW)
    assert made.unit("A").seconds > made.unit("B").seconds > 0


def test_source_that_imports_functions_at_run_time_is_not_cut():
    library = p.Shared("lib.so", image_exports={p.PVC: {"f": ""}})
    assert len(link(heavy(uses=["f"], target=p.PVC), library).plan.units) == 1


def test_kernels_that_use_different_variables_of_the_device_libraries_may_be_cut_apart():
    users = [kernel(f"U{n}", ["rand", "__tick"][n % 2], source="a") for n in range(2)]
    assert not is_together(link(heavy(*users, weight=SLOW)), "U0", "U1")
