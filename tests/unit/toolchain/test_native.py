"""Text in the form of `sycl-ls --verbose`, with devices that no test machine has."""

import pytest
from syclink.errors import ToolError
from syclink.toolchain.probe.native import Native, targets_in


def listing(*devices):
    return "".join(
        f"Platform [#1]:\n    Name     : A platform\n        Device [#0]:\n"
        f"        Type              : {kind}\n        Name              : The {kind}\n"
        f"        Architecture: {architecture}\n"
        for kind, architecture in devices
    )


def test_each_gpu_counts_once_and_the_cpu_not_at_all():
    gpus = ["nvidia_gpu_sm_90", "amd_gpu_gfx90a", "intel_gpu_pvc", "intel_gpu_pvc"]
    found = targets_in(listing(("cpu", "x86_64"), *(("gpu", each) for each in gpus)))
    assert {str(target): name for target, name in found.items()} == dict.fromkeys(gpus, "The gpu")


def test_gpu_of_unknown_architecture_is_an_error():
    with pytest.raises(ToolError, match="does not know the architecture of The gpu"):
        targets_in(listing(("gpu", "unknown")))


def test_only_the_whole_word_is_replaced(tmp_path):
    (record := tmp_path / "record").write_text("intel_gpu_pvc\n")
    text = Native(record=str(record)).expand("native_cpu; Native,spir64")
    assert text == "native_cpu; intel_gpu_pvc,spir64"
