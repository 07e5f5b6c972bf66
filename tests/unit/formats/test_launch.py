"""What a device does with a kernel's images. test_intel_driver.py holds this against the driver."""

import itertools

import pytest
from syclink.formats.images.launch import (
    ImageCode,
    Start,
    code_for,
    codes_once_linked,
    shortfall,
    start_on,
)
from syclink.formats.images.rivals import rivalries
from syclink.targets.parse import parse_target, parse_targets
from syclink.targets.target import SPIR64_GEN

RUNS, COMPILES, THROWS = Start


def image(targets):
    return code_for(*parse_targets(targets))


def gen(gpus, has_ir=True):
    return ImageCode((SPIR64_GEN,), parse_targets(gpus), (SPIR64_GEN,) * has_ir)


@pytest.mark.parametrize(
    ("target", "codes", "start", "is_served"),
    [
        ("pvc", [image("pvc")], RUNS, True),
        ("pvc", [image("bmg_g21")], THROWS, False),
        ("pvc", [image("bmg_g21"), image("spir64")], COMPILES, True),
        ("pvc", [gen("bmg_g21")], COMPILES, False),
        ("pvc", [gen("bmg_g21"), image("spir64")], COMPILES, True),
        ("pvc", [gen("bmg_g21", has_ir=False), image("spir64")], THROWS, False),
        ("pvc", [gen("bmg_g21"), image("pvc")], RUNS, True),
        ("pvc", [image("pvc"), gen("bmg_g21")], COMPILES, False),
        ("bmg", [image("bmg_g21"), image("bmg_g31")], RUNS, True),
        ("bmg", [image("bmg_g21")], THROWS, False),
        ("x86_64", [image("spir64"), image("x86_64")], RUNS, True),
        ("x86_64", [image("spir64")._replace(portable=(SPIR64_GEN,))], THROWS, False),
        ("spir64", [image("pvc")], THROWS, False),
        ("spir64_gen", [image("pvc")], RUNS, True),
        ("sm_86", [image("sm_80")], RUNS, True),
        ("sm_90", [image("sm_80")], COMPILES, True),
        ("sm_90", [image("sm_80")._replace(portable=())], THROWS, False),
        ("sm_80", [image("sm_80"), image("sm_90")], THROWS, False),
        ("sm_80", [image("spir64")], THROWS, False),
        ("gfx942", [image("gfx90a"), image("gfx942")], RUNS, True),
        ("gfx942", [image("gfx90a"), image("gfx942")._replace(is_compressed=True)], THROWS, False),
    ],
)
def test_start(target, codes, start, is_served):
    assert start_on(parse_target(target), codes) is start
    assert shortfall(parse_target(target), codes) is (None if is_served else start)


def test_linked_images_give_each_device_its_own_code_in_any_order_of_targets():
    for targets in itertools.permutations(parse_targets("pvc,spir64_gen,sm_80,sm_90,spir64")):
        codes = tuple(codes_once_linked(targets))
        assert rivalries({"kernel": codes}) == []
        assert all(start_on(each, codes) is RUNS for each in targets if each.arch)


@pytest.mark.parametrize(("has_ir", "name"), [(True, "unmerged-images"), (False, "rival-images")])
def test_spir64_gen_hides_an_earlier_image(has_ir, name):
    (found,) = rivalries({"kernel": (image("pvc"), gen("bmg_g21", has_ir))})
    assert (found.passed_over, found.taken) == ("intel_gpu_pvc", "spir64_gen")
    assert found.finding_name == name
