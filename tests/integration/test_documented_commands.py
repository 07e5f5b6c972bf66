"""The documented commands, options and variables that no other test covers."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, inspect, kernels_of, link, output_of, plan, run
from support.objects import CPU, JIT

ONLY_JIT = ["--device-targets", JIT]
COMMANDS = "link plan flags compile targets inspect check prelink doctor cache init".split()
CUDA_VARIABLES = ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CUDAToolkit_ROOT"]
ROCM_LIBRARY_VARIABLES = ["HIP_DEVICE_LIB_PATH", "DEVICE_LIB_PATH"]
ROCM_VARIABLES = [*ROCM_LIBRARY_VARIABLES, "ROCM_PATH", "ROCM_HOME", "ROCM_ROOT", "HIP_PATH"]
SPELLINGS = {
    "spir64": ["spir64-unknown-unknown", "SPIR64"],
    "spir64_x86_64": ["x86_64"],
    "spir64_gen": ["spir64_gen-unknown-unknown"],
    "intel_gpu_pvc": ["pvc", "intel_gpu_12_60_7"],
    "nvidia_gpu_sm_80": [
        "sm_80",
        "--sm_80",
        "nvptx64-nvidia-cuda--sm_80-",
        "sycl-nvptx64-nvidia-cuda-sm_80",
    ],
    "nvidia_gpu_sm_100": ["sm_100"],
    "amd_gpu_gfx90a": ["gfx90a"],
    "amd_gpu_gfx90a:xnack+": ["amdgcn-amd-amdhsa--gfx90a:xnack+"],
    "amd_gpu_gfx950": ["gfx950"],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_wrong_usage_exits_with_2_and_help_with_0(command):
    wrong = run("syclink", command, "--no-such-option", status=2)
    assert (wrong.stdout, "unknown command" in wrong.stderr) == ("", False)
    assert f"syclink {command}" in run("syclink", command, "--help").stdout


def test_spellings_of_targets():
    pairs = [(word, name) for name, others in SPELLINGS.items() for word in (name, *others)]
    printed = run("syclink", "targets", *(word for word, _ in pairs)).stdout
    assert printed.splitlines() == [name for _, name in pairs]
    printed = run("syclink", "targets", "pvc,sm_80;spir64 x86_64").stdout
    assert sorted(printed.split()) == ["intel_gpu_pvc", "nvidia_gpu_sm_80", JIT, CPU]


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("joined", [False, True], ids=["--name value", "--name=value"])
def test_every_link_option_in_one_link(cache, joined):
    valued = {
        "--device-targets": JIT,
        "--backend-options": "spir64=-cl-mad-enable",
        "--shared-linking": "copy",
        "--allow": "missing-target:*.o",
        "--jobs": "1",
        "--launcher": "env",
        "--trace": "trace.json",
        "--compiler": shutil.which("icpx"),
    }
    options = ["--strict", "--no-device-interface", "--no-stale-guard", "--no-rpath", "--summary"]
    for pair in valued.items():
        options += ["=".join(pair)] if joined else pair
    inputs = ["-shared", o.first(o.EVERY), o.function(targets=o.EVERY)]
    environment = {"SYCLINK_COMPILER": "/nowhere"}
    result = link(*inputs, options=options, env=environment, output="lib.so")
    assert "1 built, 0 reused" in result.stderr
    library = inspect("lib.so")
    assert (library["targets"], library["device_interface"]) == ([JIT], False)
    assert b"-cl-mad-enable" in Path("lib.so").read_bytes()
    assert json.loads(Path("trace.json").read_text())["traceEvents"]
    assert f"{o.prefix_of()}/lib]" not in run("readelf", "-d", "lib.so").stdout


def test_options_from_the_environment_win():
    environment = {"SYCLINK_OPTIONS": "--device-targets 'spir64' --summary"}
    options = ["--device-targets", "sm_80"]
    result = link(o.main(), o.first(o.EVERY), options=options, env=environment, quiet=False)
    assert "reused" in result.stderr
    assert kernels_of("app") == {"A": [JIT]}


@pytest.mark.parametrize(
    ("file", "allowed"),
    [
        ("dir/liba.a", True),
        ("liba.a", True),
        ("Call.o", True),
        ("lib*.a", True),
        ("a.a", False),
    ],
)
def test_ways_to_name_the_file_of_an_allowance(file, allowed):
    options = [*ONLY_JIT, "--allow", f"undefined-device-symbol:{file}"]
    library = archive("dir/liba.a", o.caller(targets=o.EVERY))
    document = plan(o.main(), library, options=options, status=0 if allowed else 1)
    assert [finding["allowed"] for finding in document["findings"]] == [allowed]


def test_plan_format_text_is_the_default_and_findings_go_to_standard_error():
    command = [*ONLY_JIT, "--", "icpx", o.main(), o.caller(targets=o.EVERY)]
    named = run("syclink", "plan", "--format", "text", *command, status=1)
    assert named.stdout == run("syclink", "plan", *command, status=1).stdout != ""
    assert named.stderr.startswith("syclink: error[undefined-device-symbol]: ")


def test_check_format_text():
    link(o.main(), o.first(o.EVERY), options=ONLY_JIT)
    assert run("syclink", "check", "--format", "text", "app").stdout.startswith("passed")


def test_compile_puts_the_sycl_compiler_in_the_drivers_place_only_with_fsycl():
    words = ["g++", "-DNAME=scale", "-DBODY=3*x", "-w", "-c", o.SOURCES / "function.cpp"]
    run("syclink", "compile", "--", *words, "-fsycl", "-o", "sycl.o")
    assert [export["name"] for export in inspect("sycl.o")["exports"]] == ["scale(int)"]
    run("syclink", "compile", "--", *words, "-o", "host.o")
    run(*words, "-o", "expected.o")
    assert Path("host.o").read_bytes() == Path("expected.o").read_bytes()


def test_device_flags_after_the_dashes_reach_the_device_link():
    flags = run("syclink", "flags", "--link", *ONLY_JIT, "--", "-Xs", "-cl-mad-enable").stdout
    run("g++", o.main(), o.first(o.EVERY), *flags.split(), "-o", "app")
    assert b"-cl-mad-enable" in Path("app").read_bytes()
    assert output_of() == "11"
    assert "-O1" in run("syclink", "flags", "--compile", "--", "-O1").stdout.split()


def test_cache_folder_and_cap(tmp_path, monkeypatch):
    def folder():
        return Path(run("syclink", "cache", "dir").stdout.strip())

    def limit():
        return json.loads(run("syclink", "cache", "show", "--json").stdout)["limit"]

    monkeypatch.setenv("SYCLINK_CACHE_DIR", str(tmp_path / "own"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    monkeypatch.setenv("HOME", str(tmp_path))
    assert folder() == tmp_path / "own"
    assert str(tmp_path / "own") in run("syclink", "cache", "show").stdout
    monkeypatch.delenv("SYCLINK_CACHE_DIR")
    assert folder() == tmp_path / "xdg/syclink"
    monkeypatch.delenv("XDG_CACHE_HOME")
    assert folder() == tmp_path / ".cache/syclink"
    assert limit() == 5 << 30
    monkeypatch.setenv("SYCLINK_CACHE_SIZE", "500M")
    assert limit() == 500 << 20


@pytest.mark.parametrize(
    ("variables", "target", "flag"),
    [
        (CUDA_VARIABLES, "sm_80", "--cuda-path"),
        (ROCM_VARIABLES, "gfx90a", "--rocm-device-lib-path"),
    ],
    ids=["cuda", "rocm"],
)
def test_first_variable_that_is_set_names_the_toolkit(
    tmp_path, monkeypatch, variables, target, flag
):
    root = Path(os.environ["CUDA_PATH" if target == "sm_80" else "ROCM_PATH"])
    for name in variables:
        real = root / "lib/amdgcn/bitcode" if name in ROCM_LIBRARY_VARIABLES else root
        (tmp_path / name).symlink_to(real)
        monkeypatch.setenv(name, str(tmp_path / name))
    for name in variables:
        printed = run("syclink", "flags", "--compile", "--device-targets", target).stdout
        assert f"{flag}={tmp_path / name}" in printed
        monkeypatch.delenv(name)
