"""`doctor` on a broken backend, and on a runtime without CUDA and HIP adapters, as ours is."""

import json
import os
from pathlib import Path

import pytest
from support.commands import run


@pytest.mark.full
def test_missing_adapters_are_named_with_the_way_to_get_them():
    text = run("syclink", "doctor").stdout
    for api in ("CUDA", "HIP"):
        assert f"cannot run here: the SYCL runtime has no {api} adapter" in text
        assert f"-DUR_BUILD_ADAPTER_{api}=ON" in text


@pytest.mark.full
def test_backend_is_found_only_if_it_builds_and_only_then_needs_an_adapter():
    Path("libur_adapter_cuda.so.0").touch()
    Path("ocloc").write_text("#!/bin/sh\necho 'error: no libigc' >&2; exit 1")
    Path("ocloc").chmod(0o755)
    here = os.getcwd()
    environment = {
        "ROCM_PATH": here,
        "LD_LIBRARY_PATH": here,
        "PATH": f"{here}:{os.environ['PATH']}",
    }
    backends = json.loads(run("syclink", "doctor", "--json", env=environment).stdout)["backends"]
    problems = {each["targets"]: each["problem"] for each in backends if not each["found"]}
    assert list(problems) == ["intel_gpu_*", "amd_gpu_*"]
    assert problems["intel_gpu_*"] == "no libigc"
    assert not any(each["adapter_problem"] for each in backends)
