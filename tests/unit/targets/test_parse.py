import random

import pytest
from syclink.errors import UsageError
from syclink.targets import tables
from syclink.targets.compat import best_for, common_targets
from syclink.targets.parse import parse_recorded, parse_target, parse_targets

SPELLINGS = {
    "nvidia_gpu_sm_80": "sm_80 --sm_80 SM_80 nvptx64-nvidia-cuda-sm_80 nvptx64-nvidia-cuda--sm_80- "
    "sycl-nvptx64-nvidia-cuda-sm_80 nvptx64-nvidia-cuda-unknown-sm_80 nvptx64-sm_80 "
    "--offload-arch=sm_80",
    "nvidia_gpu_sm_90a": "sm_90a",
    "nvidia_gpu_sm_100": "sm_100 nvidia_gpu_sm_100",
    "nvptx64-nvidia-cuda": "nvptx64 nvptx64-nvidia-cuda-",
    "amdgcn-amd-amdhsa": "amdgcn",
    "amd_gpu_gfx90a": "gfx90a amdgcn-amd-amdhsa--gfx90a- hipv4-amdgcn-amd-amdhsa--gfx90a",
    "amd_gpu_gfx950": "gfx950",
    "amd_gpu_gfx9-generic": "gfx9-generic amdgcn-amd-amdhsa--gfx9-generic",
    "amd_gpu_gfx90a:xnack-": "gfx90a:xnack- amdgcn-amd-amdhsa-gfx90a:xnack--",
    "amd_gpu_gfx90a:sramecc-:xnack+": "gfx90a:xnack+:sramecc- AMD_GPU_GFX90A:SRAMECC-:XNACK+",
    "spir64": "spir64-unknown-unknown spir64-unknown-unknown-- spir64-unknown-linux-sycldevice",
    "spirv64": "spirv64-unknown-unknown",
    "spir64_x86_64": "x86_64 sycl-spir64_x86_64-unknown-unknown",
    "spir64_gen": "spir64_gen-unknown-unknown",
    "intel_gpu_pvc": "pvc intel_gpu_12_60_7 spir64_gen-unknown-unknown-pvc",
    "intel_gpu_acm_g10": "intel_gpu_dg2_g10",
    "intel_gpu_dg2": "dg2",
    "native_cpu": "sycl-x86_64-unknown-linux-gnu",
}


@pytest.mark.parametrize(("canonical", "others"), SPELLINGS.items())
def test_spellings(canonical, others):
    assert {str(parse_target(word)) for word in (canonical, *others.split())} == {canonical}


@pytest.mark.parametrize(
    ("typo", "advice"),
    [
        ("sm80", "nvidia_gpu_sm_80"),
        ("sm_800", "nvidia_gpu_sm_80"),
        ("nvida_gpu_sm_80", "nvidia_gpu_sm_80"),
        ("spir46", "'spir64'"),
        ("intel_gpu_pcv", "intel_gpu_pvc"),
        ("gfx90z", "amd_gpu_gfx90"),
        ("sm_80:xnack+", "only AMD"),
        ("gfx90a:xnack", "only AMD"),
        ("gfx90a:xnack+:xnack-", "only AMD"),
        ("amdgcn-amd-amdhsa-sm_80", "did you mean"),
        ("???", "targets look like"),
    ],
)
def test_typos(typo, advice):
    with pytest.raises(UsageError, match=advice):
        parse_target(typo)


def test_lists():
    assert parse_targets(" SM_80;spir64 ,\tgfx90a,,sm_80\r\n") == parse_targets(
        "sm_80,spir64,gfx90a"
    )
    with pytest.raises(UsageError, match="empty"):
        parse_targets(" , ")


def test_a_compilers_record_may_name_a_gpu_that_we_do_not_know():
    assert str(parse_recorded("sycl-spir64_gen-unknown-unknown-xyz_1")) == "intel_gpu_xyz_1"


def test_any_dressing_of_any_architecture_gives_one_value():
    generator = random.Random(1)
    for arch in (*tables.NVIDIA_ARCHS, *tables.AMD_ARCHS, *tables.INTEL_GPU_NAMES):
        target = parse_target(arch)
        assert parse_target(str(target)) == target
        for _ in range(10):
            environment = generator.choice(["-", "--", "-unknown-"])
            text = f"{generator.choice(['', 'sycl-'])}{target.triple}{environment}{arch}"
            text += "-" * generator.randrange(3)
            assert parse_target("".join(generator.choice((c, c.upper())) for c in text)) == target


def test_noise_is_refused_or_has_a_stable_name():
    generator = random.Random(2)
    pieces = ["sm_", "80", "gfx", "90a", "-", ":", "xnack", "+", "spir64", "_gen", "nvptx64", "é"]
    accepted = 0
    for _ in range(5000):
        target = parse_recorded("".join(generator.choices(pieces, k=generator.randrange(1, 5))))
        if target:
            accepted += 1
            assert parse_recorded(str(target)) == target
    assert accepted > 100


@pytest.mark.parametrize(
    ("device", "offered", "best"),
    [
        ("sm_90", "sm_70,sm_80", "sm_80"),
        ("sm_80", "sm_90,spir64", None),
        ("sm_100", "sm_90a", None),
        ("sm_90a", "sm_90", "sm_90"),
        ("x86_64", "spir64,x86_64", "x86_64"),
        ("x86_64", "spir64", "spir64"),
        ("spir64", "x86_64,pvc", None),
        ("pvc", "spir64,spir64_gen", "spir64_gen"),
        ("spir64_gen", "pvc", None),
        ("acm_g11", "dg2,spir64", "dg2"),
        ("gfx90a:xnack+", "gfx90a,gfx90a:xnack-", "gfx90a"),
        ("gfx90a", "gfx90a:xnack+,gfx908", None),
    ],
)
def test_what_runs_where(device, offered, best):
    assert best_for(parse_target(device), parse_targets(offered)) == (best and parse_target(best))


def test_generic_intel_code_serves_only_the_gpus_that_it_is_built_for():
    generic, built_for = parse_targets("spir64_gen"), parse_targets("pvc")
    assert best_for(parse_target("pvc"), generic, built_for)
    assert not best_for(parse_target("tgllp"), generic, built_for)


@pytest.mark.parametrize(
    ("offers", "common"),
    [
        ("spir64,sm_80 sm_80,x86_64", "nvidia_gpu_sm_80"),
        ("spir64 x86_64", "spir64_x86_64"),
        ("sm_80 x86_64", ""),
    ],
)
def test_common_targets(offers, common):
    assert (
        list(map(str, common_targets(list(map(parse_targets, offers.split()))))) == common.split()
    )
