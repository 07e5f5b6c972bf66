"""Commands as release 0.1.0 wrote them into build trees, Makefiles and installed packages.

Those outlive an upgrade, so each is spelt out here and none is asked of the current release.
"""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, inspect, kernels_of, output_of, run
from support.objects import AMD, CPU, JIT, NVIDIA

PACKAGE = Path(sysconfig.get_path("purelib"), "syclink")
LINK_HOOK = f"-B{PACKAGE}/hooks/link/"
COMPILE_HOOK = f"-B{PACKAGE}/hooks/compile/"
ONLY_JIT = "-Wl,--syclink-device-targets=spir64"
COMPILE_FLAGS = ["-fsycl", "-fsycl-targets=spir64", COMPILE_HOOK]


def link_flags(*flags):
    """What every link line had, around the flags of its options."""
    compiler = f"-Wl,--syclink-compiler={shutil.which('icpx')}"
    return [LINK_HOOK, *flags, compiler, "-Wl,--syclink-driver-flag=-fsycl"]


def hooked(*words, flags=(), driver="g++", output="app", **keywords):
    return run(*driver.split(), *words, *link_flags(*flags), "-o", output, **keywords)


def run_path(file):
    lines = run("readelf", "-d", file).stdout.splitlines()
    return [
        folder
        for line in lines
        if "PATH)" in line
        for folder in line.partition("[")[2].rstrip("]").split(":")
    ]


@pytest.mark.parametrize("driver", ["icpx", "g++", "syclink link -- icpx", "syclink link -- g++"])
def test_link_line_of_a_makefile_and_of_cmake(driver):
    inputs = [
        o.main(),
        o.caller(SYCL_HEADERS=1),
        archive("lib.a", o.function()),
        "-Wl,--syclink-required",
    ]
    result = hooked(*inputs, flags=[ONLY_JIT], driver=driver, env={"SYCLINK_COMPILER": "/nowhere"})
    assert result.stderr == ""
    assert kernels_of("app") == {"Call": [JIT]}
    assert output_of() == "42"


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_hook_folder_serves_every_linker(linker):
    flags = [ONLY_JIT, f"-fuse-ld={linker}", f"-B{o.llvm_tool('')}"]
    hooked(o.main(), o.first(), flags=flags)
    assert kernels_of("app") == {"A": [JIT]}


def test_required_alone_stops_only_a_link_without_syclink():
    words = ["g++", o.main(), o.first(JIT), "-Wl,--syclink-required", "-o", "app"]
    assert "--syclink-required" in run(*words, status="failure").stderr
    run("syclink", "link", "--", *words)
    assert output_of() == "11"


def test_values_are_percent_encoded():
    flags = [
        "-Wl,--syclink-device-targets=nvidia_gpu_sm_80%2Cspir64",
        "-Wl,--syclink-backend-options=spir64=-cl-mad-enable%20-cl-opt-disable",
    ]
    hooked(o.main(), o.first(), flags=flags)
    assert kernels_of("app") == {"A": [NVIDIA, JIT]}
    assert b"-cl-mad-enable -cl-opt-disable" in Path("app").read_bytes()


def test_line_break_parts_a_driver_flag_from_its_value():
    flags = [ONLY_JIT, "-Wl,--syclink-driver-flag=-Xs%0A-cl-mad-enable%20-cl-no-signed-zeros"]
    hooked(o.main(), o.first(), flags=flags)
    assert b"-cl-mad-enable -cl-no-signed-zeros" in Path("app").read_bytes()


def test_driver_flags_name_the_toolkits():
    flags = ["-Wl,--syclink-device-targets=amd_gpu_gfx90a%2Cnvidia_gpu_sm_80"]
    flags += [f"-Wl,--syclink-driver-flag={flag}" for flag in o.sdk_flags()]
    hooked(o.main(), o.first(), flags=flags, env={"CUDA_PATH": "", "ROCM_PATH": ""})
    assert kernels_of("app") == {"A": [AMD, NVIDIA]}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["build-targets=spir64"], [JIT]),
        (["build-targets=spir64", "build-targets=spir64"], [JIT]),
        (["build-targets=spir64", "build-targets=nvidia_gpu_sm_80%2Cspir64"], [NVIDIA, JIT]),
        (["device-targets=nvidia_gpu_sm_80", "build-targets=spir64"], [NVIDIA]),
    ],
)
def test_mesons_build_targets_rule_only_where_they_agree(flags, expected):
    words = [f"-Wl,--syclink-{flag}" for flag in flags]
    hooked(o.main(), o.first(f"{JIT},{NVIDIA}"), flags=words)
    assert kernels_of("app") == {"A": expected}


def test_no_rpath():
    inputs = [o.main(), o.first(JIT)]
    hooked(*inputs, driver="icpx")
    hooked(*inputs, driver="icpx", flags=["-Wl,--syclink-no-rpath"], output="bare")
    assert f"{o.prefix_of()}/lib" in run_path("app")
    assert f"{o.prefix_of()}/lib" not in run_path("bare")


def test_strict_and_allow():
    inputs = [o.main(), o.first(JIT, KERNEL="Same"), o.second(JIT, KERNEL="Same")]
    strict = "-Wl,--syclink-strict"
    assert "kernel-name-conflict" in hooked(*inputs, flags=[strict], status="failure").stderr
    allow = "-Wl,--syclink-allow=kernel-name-conflict%3ASa%2A.o"
    assert hooked(*inputs, flags=[strict, allow]).stderr == ""


def test_flags_of_shared_libraries():
    def library(flag):
        flags = [ONLY_JIT, f"-Wl,--syclink-{flag}"]
        hooked("-shared", o.function(), flags=flags, output="lib.so")
        found = inspect("lib.so")
        guarded = "__syclink_guard_" in run("nm", "-D", "lib.so").stdout
        return found["device_interface"], guarded, len(found["images"])

    assert library("shared-linking=copy") == (True, True, 0)
    assert library("shared-linking=runtime") == (True, True, 1)
    assert library("no-stale-guard") == (True, False, 0)
    assert library("no-device-interface") == (False, False, 0)


def test_flags_that_watch_a_link(cache):
    Path("launcher").write_text(f'touch {os.getcwd()}/launched; exec "$@"\n')
    options = ["jobs=1", "summary", "trace=my%20trace", f"launcher=sh%20{os.getcwd()}/launcher"]
    result = hooked(o.main(), o.first(JIT), flags=[f"-Wl,--syclink-{each}" for each in options])
    assert "1 built, 0 reused" in result.stderr
    assert "traceEvents" in Path("my trace").read_text()
    assert Path("launched").exists()


@pytest.mark.parametrize("driver", ["icpx", "g++", "ccache g++"])
def test_compile_line_lists_headers_that_only_device_code_includes(driver):
    Path("device.hpp").write_text("constexpr int kFactor = 3;\n")
    Path("f.cpp").write_text(
        '#ifdef __SYCL_DEVICE_ONLY__\n#include "device.hpp"\n'
        "__attribute__((sycl_device)) int scale(int x) { return kFactor * x; }\n#endif\n"
    )
    *theirs, compiler = driver.split()
    compiler = shutil.which(compiler)
    ours = ["syclink", "compile", f"--compiler={shutil.which('icpx')}", f"--driver={compiler}"]
    launchers = [] if driver == "icpx" else [*ours, "--", *theirs]
    files = ["-MD", "-MT", "f.o", "-MF", "f.o.d", "-o", "f.o", "-c", "f.cpp"]
    run(*launchers, compiler, *COMPILE_FLAGS, *files, env={"SYCLINK_COMPILER": "/nowhere"})
    assert "device.hpp" in Path("f.o.d").read_text()
    assert [export["name"] for export in inspect("f.o")["exports"]] == ["scale(int)"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param([f"--device-targets={CPU}"], ["-O3", "-DNDEBUG", "libscale.a"], id="cmake"),
        pytest.param(
            ["--shared-linking=copy", "--driver-flag=-O3", f"--build-targets={CPU}"],
            ["libscale.a"],
            id="meson",
        ),
    ],
)
def test_prelink_step(before, after):
    archive("libscale.a", o.function())
    last = ["--no-rpath", f"--compiler={shutil.which('icpx')}", "--driver-flag=-fsycl"]
    files = [archive("lib.a.plain", o.caller()), "-o", "lib.a"]
    run("syclink", "prelink", *before, *last, *files, "--", *after)
    images = inspect("lib.a")["images"]
    assert [(image["target"], image["kernels"]) for image in images] == [(CPU, ["_ZTS4Call"])]


def test_ninja_file_of_a_plan(cache):
    here = os.getcwd()
    inputs = f"{o.main()} {o.first(JIT)} -u second {archive('lib.a', o.second())}"
    start = f"cd {here} && {sys.executable} -P -m syclink link --summary --device-targets=spir64"
    Path("build.ninja").write_text(
        f"""rule unit
  command = {start} --only-unit=$unit -- icpx {inputs} -o app && touch $out
  description = Building device unit $unit
rule link
  command = {start} -- icpx {inputs} -o app
  description = Linking $out
build {here}/app.units/0.stamp: unit {here}/lib.a
  unit = spir64/A.o
build {here}/app.units/1.stamp: unit {here}/lib.a
  unit = 'spir64/lib.a(B.o)'
build {here}/app: link {here}/lib.a {here}/app.units/0.stamp {here}/app.units/1.stamp
default {here}/app
"""
    )
    run("ninja", f"{here}/app.units/0.stamp")
    assert not Path("app").exists()
    assert "0 built, 2 reused" in run("ninja").stdout
    assert output_of() == "11 22"
