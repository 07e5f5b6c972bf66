"""Ahead-of-time links for Intel GPUs, with a current ocloc."""

import shutil

import pytest
from support import objects as o
from support.commands import kernels_of, link, run, shared
from support.machine_code import marked, marks_in
from syclink.cache.store import Cache
from syclink.driver.device_flags import sort_flags
from syclink.driver.line import group
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.intel_gpus import gen_devices

GEN = "spir64_gen"


@pytest.fixture(autouse=True)
def current_ocloc():
    o.needs_ocloc()
    assert not run("ocloc", "ids", "bmg", status=None).returncode, "this ocloc is too old"


@pytest.mark.full
@pytest.mark.parametrize("gpu", ["intel_gpu_pvc", "intel_gpu_bmg_g21"])
def test_parallel_for_calls_a_shared_library(gpu):
    both = "intel_gpu_pvc,intel_gpu_bmg_g21"
    library = shared("scale", o.function("scale", marked(3), both))
    link(o.main(), o.compiled("parallel.cpp", both), *library, options=[f"--device-targets={gpu}"])
    assert kernels_of("app")["Each"] == [gpu]
    assert marks_in("app") == {3}


def test_one_image_for_a_family_and_a_generation():
    flags = [f"-Xsycl-target-backend={GEN}", "-device bmg,xe-hpc"]
    library = shared("scale", o.function("scale", marked(4), GEN), *flags)
    link(
        o.main(), o.caller("scale", GEN), *library, *flags, options=["--device-targets=pvc,bmg_g21"]
    )
    assert marks_in("app") == {4}


@pytest.mark.parametrize(
    ("flags", "serves_pvc"),
    [
        (["-Xs", "-device xe-hpc"], True),
        (["-Xs", "-device tgllp:bmg"], True),
        (["-Xs", "-device *"], True),
        (["-Xs", "-device '12.60.7'"], True),
        (["-Xsdevice", "-Xs", "xe-hpg"], False),
        (["-Xsycl-target-backend", "-device", "-Xsycl-target-backend", "dg1:dg2"], False),
        (["-Xs", "-device pvc -device bmg"], False),
    ],
)
def test_forms_of_device(flags, serves_pvc):
    device = sort_flags(group(flags), (), [])
    assert ("pvc" in [gpu.arch for gpu in device.gen_devices]) == serves_pvc


def test_gpu_outside_a_range_is_not_served():
    words = ["-Xs", "-device dg1:dg2", o.main(), o.first(GEN)]
    assert "no-matching-target" in link(*words, options=["--device-targets=pvc"], status=1).stderr


def test_ocloc_is_asked_what_the_tables_cannot_know():
    compiler = Compiler(shutil.which("icpx"), Cache())
    device = sort_flags(group(["-Xs", "-device 0x56a0,bmg"]), (), [])
    assert [gpu.arch for gpu in gen_devices(compiler, device)] == ["acm_g10", "bmg"]


@pytest.mark.full
def test_spills_are_reported_from_the_cache_too(cache):
    words = [o.main(), o.first("intel_gpu_bmg_g21"), o.compiled("spills.cpp", "intel_gpu_bmg_g21")]
    (warning,) = link(*words, quiet=False).stderr.splitlines()
    assert "Spills" in warning
    assert "spilled" in warning
    again = link(*words, options=["--summary"]).stderr
    assert "0 built" in again
    assert warning in again
