"""The backends get what the plain link gives them."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import images_of, inspect, link, output_of, run
from support.objects import CPU, JIT, NVIDIA

pytestmark = pytest.mark.every_compiler


def recording(tool, real):
    """Wraps the real tool, so that it notes its arguments and then runs."""
    Path(tool).parent.mkdir(parents=True, exist_ok=True)
    log = Path(f"{tool}.log").absolute()
    Path(tool).write_text(f'#!/bin/sh\necho "$@" >> {log}\nexec {real} "$@"\n')
    Path(tool).chmod(0o755)

    def calls():
        text = log.read_text()
        log.unlink()
        return {re.sub(r"[^ =]*/\S+", "FILE", line) for line in text.splitlines()}

    return calls


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    "flags",
    [
        ["-O1"],
        ["-g", "-O0"],
        ["-O3", "-Xcuda-ptxas", "--maxrregcount=40"],
        ["-ffp-model=precise", "-O2"],
    ],
)
@pytest.mark.parametrize("driver", ["icpx", "g++"])
def test_ptxas(cache, flags, driver):
    calls = recording("tools/ptxas", shutil.which("ptxas"))
    flags = [*flags, f"--ptxas-path={Path('tools/ptxas').absolute()}", o.sdk_flags()[0]]
    words = ["-fsycl", f"-fsycl-targets={NVIDIA}", *flags, o.main(), o.first(NVIDIA)]
    said = run("icpx", *words, "-o", "plain").stderr
    expected = calls()
    assert link(*words, driver=driver, quiet=False).stderr == said
    assert calls() == expected


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    "flags",
    [
        ["-Xs", "-march=avx2"],
        ["-g", "-O0", "-Xsycl-target-backend", "-march=sse4.2"],
        [f"-Xsycl-target-backend={CPU}", "--bo=-cl-fast-relaxed-math -march=avx2"],
    ],
)
def test_opencl_aot(cache, flags):
    calls = recording("tools/opencl-aot", shutil.which("opencl-aot"))
    environment = {"COMPILER_PATH": Path("tools").absolute()}
    words = ["-fsycl", f"-fsycl-targets={CPU}", *flags, o.main(), o.first(CPU)]
    run("icpx", *words, "-o", "plain", env=environment)
    expected = calls()
    assert "-march" in str(expected)
    link(*words, env=environment)
    assert calls() == expected
    assert output_of() == "11"


def test_options_recorded_for_the_jit_compiler():
    words = ["-fsycl", "-g", "-O0", "-Xs", "-cl-mad-enable", o.main(), o.first(JIT)]
    run("icpx", *words, "-o", "plain")
    link(*words)
    ours, plain = (
        re.findall(rb"[ -~]*-cl-mad-enable[ -~]*", Path(f).read_bytes()) for f in ("app", "plain")
    )
    assert ours == plain != []


def test_options_for_one_target_stay_with_it(cache):
    calls = recording("tools/opencl-aot", shutil.which("opencl-aot"))
    options = [f"--device-targets={JIT},{CPU}", "--backend-options", f"{CPU}=-march=avx2"]
    link(
        o.main(), o.first(o.EVERY), options=options, env={"COMPILER_PATH": Path("tools").absolute()}
    )
    assert "-march=avx2" in str(calls())
    assert b"-march=avx2" not in Path("app").read_bytes()


@pytest.mark.full
def test_compression():
    o.needs((2025, 1))
    link("--offload-compress", o.main(), o.first(JIT, "-g", "-O0", SYCL_HEADERS=1))
    assert [image["compressed"] for image in inspect("app")["images"]] == [True]
    assert images_of("app", JIT)[0].startswith(b"\x03\x02\x23\x07")
    assert output_of() == "11"


def test_device_targets_win_over_the_drivers():
    link(
        "-fsycl",
        f"-fsycl-targets={NVIDIA}",
        o.main(),
        o.first(o.EVERY),
        options=["--device-targets", CPU],
    )
    assert inspect("app")["targets"] == [CPU]


def test_backends_own_message_is_passed_on():
    options = ["--device-targets", CPU, "--backend-options", f"{CPU}=-march=no-such-cpu"]
    message = link(o.main(), o.first(o.EVERY), options=options, status=1).stderr
    assert f"unit {CPU}/A.o" in message
    assert f"failed to link for {CPU}" in message
    assert "no-such-cpu" in message


def test_missing_cuda_is_the_compilers_own_message():
    words = ["--cuda-path=/nowhere", o.main(), o.first(o.EVERY)]
    message = link(*words, options=["--device-targets", NVIDIA], status=1).stderr
    assert f"cannot link for {NVIDIA}" in message
    assert "CUDA" in message


def test_generic_intel_gpu_code_is_built_for_the_named_gpu():
    o.needs_ocloc()
    generic = o.first("spir64_gen")
    link(o.main(), generic, options=["--device-targets=intel_gpu_tgllp"])
    assert b"_ZTS1A" in images_of("app", "spir64_gen")[0]
    other = ["-Xsycl-target-backend=spir64_gen", "-device acm_g10"]
    result = link(*other, o.main(), generic, options=["--device-targets=intel_gpu_tgllp"], status=1)
    assert "no-matching-target" in result.stderr
    assert not os.path.exists("app")
