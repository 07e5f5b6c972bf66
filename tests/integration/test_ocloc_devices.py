"""The installed ocloc's reading of `-device`, which is also the oracle for our tables."""

import pytest
from support import objects as o
from syclink.errors import ToolError
from syclink.targets.intel_devices import parse_intel_devices
from syclink.targets.tables import INTEL_GPU_GENERATIONS
from syclink.toolchain.probe.ocloc import devices_named

GENERATIONS = [name.replace("_", "-") for name in INTEL_GPU_GENERATIONS if name.startswith("xe")]
RANGES = ["tgllp:pvc", "pvc:dg1", "dg1:dg2", "bmg:", "xe-hpg:xe-hpc", "xe2:", ":xe-hpg", "*"]


@pytest.fixture(autouse=True)
def ocloc():
    o.needs_ocloc()


@pytest.mark.quick_cases(3)
@pytest.mark.parametrize("text", [*GENERATIONS, "gen12lp", *RANGES, "20.1.0", "50495488"])
def test_the_tables_agree_with_ocloc(text):
    # Each knows GPUs that the other does not: ocloc drops old ones and gains new ones.
    common = set(devices_named("ocloc", "*")) & set(parse_intel_devices("*"))
    theirs = set(devices_named("ocloc", text)) & common
    assert theirs
    assert set(parse_intel_devices(text)) & common == theirs


def test_what_only_ocloc_knows():
    devices = devices_named("ocloc", "0x56a0,0x9A49,rpl-p,pvc-xt-b1,bmg")
    assert [device.arch for device in devices] == ["acm_g10", "tgllp", "adl_p", "pvc", "bmg"]


def test_an_unknown_name_is_refused():
    with pytest.raises(ToolError, match="cannot compile for -device pvcc"):
        devices_named("ocloc", "pvc,pvcc")
