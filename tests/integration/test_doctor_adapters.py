"""`doctor` on a runtime that has no CUDA or HIP adapter, as conda-forge's has not."""

import json
import os
from pathlib import Path

from support.commands import run


def test_missing_adapters_are_named_with_the_way_to_get_them():
    text = run("syclink", "doctor").stdout
    for api in ("CUDA", "HIP"):
        assert f"cannot run here: the SYCL runtime has no {api} adapter" in text
        assert f"-DUR_BUILD_ADAPTER_{api}=ON" in text


def test_only_for_a_target_that_can_be_built_and_has_none():
    def problems(**environment):
        report = json.loads(run("syclink", "doctor", "--json", env=environment).stdout)
        return [backend["targets"] for backend in report["backends"] if backend["adapter_problem"]]

    assert problems(ROCM_PATH=os.getcwd()) == ["nvidia_gpu_*"]
    Path("libur_adapter_cuda.so.0").touch()
    assert problems(LD_LIBRARY_PATH=os.getcwd()) == ["amd_gpu_*"]
