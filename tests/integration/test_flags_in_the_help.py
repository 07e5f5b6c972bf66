"""Each SYCL, offload and output flag in icpx's help is honoured as by plain icpx, or refused.

A flag is honoured if the words that it adds to plain icpx's commands are in Syclink's too, and
those that it removes are not.
"""

import functools
import os
import re
import shlex
from pathlib import Path

import pytest
from support import objects as o
from support.commands import run
from support.compiles import QUICK
from support.objects import AMD, CPU, JIT, NVIDIA

FLAG = re.compile(r"^  (-[^\s<,]+)(<\S+>)?( <\S+>)?", re.M)
TOPICS = re.compile(
    r"sycl|offload|device|cuda|gpu|rocm|ptx|-ftarget|^-Xs|^-Xarch_.|"
    r"^--?(emit-|save-|dumpdir)|^-M"
)
OTHER_MODELS = re.compile(r"openmp|omptarget|hip|symbol-graph")
VALUES = {
    **dict.fromkeys(("-fsycl-targets=", "-fsycl-force-target=", "--offload-targets="), JIT),
    **dict.fromkeys(("-fsycl-device-lib=", "-fno-sycl-device-lib="), "libm-fp64"),
    **dict.fromkeys(("-fsycl-dump-device-code=", "-save-offload-code=", "-dumpdir"), "saved/"),
    **dict.fromkeys(("--cuda-include-ptx=", "--no-cuda-include-ptx="), "all"),
    **dict.fromkeys(("--offload-arch=", "--no-offload-arch="), "sm_80"),
    **dict.fromkeys(("-save-temps=", "-save-stats="), "obj"),
    **dict.fromkeys(("-MF", "-MJ", "-MQ", "-MT", "-fsycl-footer-path="), "saved/name"),
    **dict.fromkeys(("-Xs", "-Xsycl-target-backend", "-Xsycl-target-linker"), "-g"),
    **dict.fromkeys(("-Xsycl-target-frontend", "-Xarch_device", "-Xarch_host"), "-O1"),
    **dict.fromkeys(("-fsycl-max-parallel-link-jobs=", "--offload-jobs="), "2"),
    **dict.fromkeys(("--gpu-max-threads-per-block=", "-fsycl-default-sub-group-size"), "16"),
    **dict.fromkeys(("-Xcuda-ptxas", "-Xoffload-linker"), "-v"),
    **dict.fromkeys(("--gpu-instrument-lib=", "-fembed-offload-object="), "/dev/null"),
    "--cuda-feature=": "+ptx80",
    "--cuda-path=": "$CUDA_PATH",
    "--offload-arch-tool=": "true",
    "--offload=": "spirv64",
    "--ptxas-path=": "$CUDA_PATH/bin/ptxas",
    "--rocm-device-lib-path=": "$ROCM_PATH/lib/amdgcn/bitcode",
    "--rocm-path=": "$ROCM_PATH",
    "-device-math-lib=": "fp64",
    "-fgpu-default-stream=": "legacy",
    "-foffload-lto=": "thin",
    "-fsycl-device-code-split=": "per_kernel",
    "-fsycl-device-obj=": "spirv",
    "-fsycl-help=": "x86_64",
    "-fsycl-host-compiler-options=": "-w",
    "-fsycl-host-compiler=": "g++",
    "-fsycl-libspirv-path=": "/dev/null",
    "-fsycl-pstl-offload=": "cpu",
    "-fsycl-range-rounding=": "disable",
    "-fsyclbin=": "executable",
    "-ftarget-register-alloc-mode=": "pvc:large",
    "-qmkl-sycl-impl=": "blas",
    "-sycl-std=": "2020",
    "-Xcuda-fatbinary": "--compress-all",
}
# Syclink does the work of these itself, so its commands differ. The file named tests the result.
OWN_WORK = {
    "--offload-new-driver": "test_newer_drivers.py",
    "-fsycl-allow-device-dependencies": "test_overrides.py",
    "-fsycl-allow-device-image-dependencies": "test_overrides.py",
    "-fsycl-max-parallel-link-jobs=": "test_host_linker.py",
    "-fsycl-targets=": "test_coverage.py",
    "-foffload-lto=": "test_local_kernels.py",
    "-save-temps": "test_flags_of_the_driver.py",
    "-save-temps=": "test_flags_of_the_driver.py",
}
# These reach NVIDIA's or AMD's backend, and change none of its code.
FOR_THE_FRONT_END = {"fno-sycl-unnamed-lambda", "fno-gpu-rdc"}
FOR_THE_FRONT_END |= {"stats-file=main.stats", "plugin-opt=stats-file=main.stats"}
TARGETS = (JIT, CPU, "intel_gpu_pvc", NVIDIA, AMD)


@functools.cache
def flags_in_help():
    """Map each flag to whether its value is a word of its own, or to None if it takes no value."""
    found = {}
    for name, joined, apart in FLAG.findall(run("icpx", "--help").stdout):
        is_qualified = joined and apart and name.endswith("=")  # the plain form stands for it
        if TOPICS.search(name) and not OTHER_MODELS.search(name) and not is_qualified:
            found.setdefault(name, bool(apart) if joined or apart else None)
    return found


def words_of(flag):
    is_apart = flags_in_help()[flag]
    value = "" if is_apart is None else os.path.expandvars(VALUES[flag])
    return [flag, value] if is_apart else [flag + value]


def test_each_flag_that_takes_a_value_has_one_here():
    assert len(flags_in_help()) > 100
    valued = {flag for flag, is_apart in flags_in_help().items() if is_apart is not None}
    assert valued - VALUES.keys() == set()


def options_in(commands):
    """The commands' options and libraries, without the folders and numbers that vary."""
    words = (word for line in commands for word in shlex.split(line)[1:])
    parts = (part for word in words for part in re.split(r"[ ,]|(?<=-opts)=", word))
    kept = (each for each in parts if each.startswith("-") and "/" not in each)
    return {re.sub(r"^--?|-[0-9a-f]{6}\b", "", each) for each in kept}


@functools.cache
def plain_options(*words):
    result = run("icpx", "-###", *words, status=None)
    lines = [line for line in result.stderr.splitlines() if line.startswith(' "')]
    return None if "error:" in result.stderr or not lines else options_in(lines)


@pytest.mark.full
@pytest.mark.parametrize("flag", sorted(flags_in_help().keys() - OWN_WORK.keys()))
def test_link_honours_or_refuses(flag, cache):
    Path("saved").mkdir()
    seen = set()
    for target in TARGETS:
        inputs = [o.main(), o.first(target), "-o", "app"]
        line = ["-fsycl", f"-fsycl-targets={target}", *o.sdk_flags()]
        before, after = (
            plain_options(*line, *inputs),
            plain_options(*line, *words_of(flag), *inputs),
        )
        change = after and (frozenset(after - before), frozenset(before - after))
        line += [*words_of(flag), *inputs]
        if (
            not after
            or after == before
            or change in seen
            or run("icpx", *line, status=None).returncode
        ):
            continue
        seen.add(change)
        log = Path(f"{target}.log").absolute()
        ours = run("syclink", "link", "--", "icpx", *line, env={"SYCLINK_LOG": log}, status=None)
        if ours.returncode:
            assert flag.rstrip("=") in ours.stderr, f"{target}: the refusal does not name the flag"
            continue
        commands = re.findall(r"\] (?:run|exec): (.*)", log.read_text())
        found = options_in(each for each in commands if "-###" not in each and "icpx " not in each)
        lacking, extra = change[0] - found - FOR_THE_FRONT_END, change[1] & found
        assert not lacking and not extra, f"{target}: lacks {sorted(lacking)}, has {sorted(extra)}"


@pytest.mark.full
@pytest.mark.parametrize("flag", sorted(flags_in_help()))
def test_compile_has_plains_status_and_files(flag):
    outcomes = []
    for way, prefix in (("plain", []), ("ours", ["syclink", "compile", "--"])):
        Path(way, "saved").mkdir(parents=True)
        Path(way, "k.cpp").write_text(
            f"{QUICK}void f(int *p) {{ entry<class K>([=] {{ *p = 1; }}); }}"
        )
        words = [*prefix, "icpx", "-fsycl", *words_of(flag), "-c", "k.cpp"]
        failed = bool(run(*words, cwd=way, status=None).returncode)
        names = {re.sub(r"-[0-9a-f]{6}\b", "", each.name) for each in Path(way).rglob("*")}
        outcomes.append("fails" if failed else names)
    assert outcomes[1] == outcomes[0] or outcomes[0] == "fails"
