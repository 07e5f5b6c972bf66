"""Names that stand for several GPUs."""

import pytest
from syclink.targets.compat import best_for, common_targets
from syclink.targets.intel_devices import parse_intel_devices
from syclink.targets.parse import parse_target, parse_targets
from syclink.targets.target import SPIR64_GEN


@pytest.mark.parametrize(
    ("device", "offered", "best"),
    [
        ("gfx1102", "gfx11-generic,gfx12-generic", "gfx11-generic"),
        ("gfx1102", "gfx11-generic,gfx1102", "gfx1102"),
        ("gfx1030", "gfx10-1-generic,gfx10-3-generic", "gfx10-3-generic"),
        ("gfx90a", "gfx9-generic,gfx9-4-generic", None),
        ("gfx942:sramecc+:xnack+", "gfx9-4-generic:sramecc+:xnack+,gfx942", "gfx942"),
        ("gfx906:xnack-", "gfx9-generic:xnack+,gfx9-generic", "gfx9-generic"),
        ("gfx906", "gfx9-generic:xnack+", None),
        ("gfx11-generic", "gfx1100", None),
    ],
)
def test_generic_amd_code_serves_its_family(device, offered, best):
    assert best_for(parse_target(device), parse_targets(offered)) == (best and parse_target(best))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("pvc,BMG-G21,pvc", "pvc bmg_g21"),
        ("dg2", "dg2"),
        ("xe-hpg", "acm_g10 acm_g11 acm_g12"),
        ("xe2", "bmg_g21 bmg_g31 lnl_m"),
        ("12.60.7,20.1.0,50495488", "pvc bmg_g21 dg1"),
        ("dg1:acm-g11", "dg1 acm_g10 acm_g11"),
        ("xe-hpg:xe-hpc", "acm_g10 acm_g11 acm_g12 pvc"),
        (":skl", "bdw skl"),
        ("'nvl-u:'", "nvl_u nvl_p cri"),
        ("0x56a0,40.1.0,new:", "0x56a0 40_1_0 new:"),
        ("", ""),
    ],
)
def test_forms_of_oclocs_device(text, names):
    assert [device.arch for device in parse_intel_devices(text)] == names.split()


@pytest.mark.parametrize(("text", "serves"), [("*", True), ("tgllp:pvc", True), ("xe2:", False)])
def test_generic_intel_code_serves_the_gpus_of_a_range(text, serves):
    best = best_for(parse_target("pvc"), [SPIR64_GEN], parse_intel_devices(text))
    assert (best == SPIR64_GEN) == serves


@pytest.mark.parametrize(
    ("offers", "common"),
    [
        ("bmg,spir64 bmg_g21,bmg_g31,spir64", "bmg,spir64"),
        ("xe2,spir64 bmg,spir64", "bmg,spir64"),
        ("bmg,spir64 bmg_g21,spir64", "bmg_g21,spir64"),
    ],
)
def test_family_is_common_to_libraries_that_have_all_its_gpus(offers, common):
    assert common_targets(list(map(parse_targets, offers.split()))) == list(parse_targets(common))
