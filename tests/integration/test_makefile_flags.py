"""Builds with what `syclink flags` prints, as a Makefile does."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, inspect, kernels_of, output_of, run
from support.objects import AMD, JIT, NVIDIA

ONLY_JIT = f"--device-targets={JIT}"


def flags(*words):
    return shlex.split(run("syclink", "flags", *words).stdout)


def link_with_flags(*words, options=(), driver="g++", **keywords):
    return run(*driver.split(), *flags("--link", *options), *words, "-o", "app", **keywords)


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("driver", ["icpx", "g++", "syclink link -- icpx", "syclink link -- g++"])
def test_link_flags_work_with_any_driver_and_need_no_variable(driver):
    inputs = [o.main(), o.real_caller(), archive("lib.a", o.function(targets=o.EVERY))]
    environment = {"SYCLINK_COMPILER": "/nowhere"}
    result = link_with_flags(*inputs, options=[ONLY_JIT], driver=driver, env=environment)
    assert result.stderr == ""
    assert kernels_of("app") == {"Call": [JIT]}
    assert output_of() == "42"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_link_flags_work_with_every_linker(linker):
    words = [f"-fuse-ld={linker}", f"-B{o.llvm_tool('')}"]
    link_with_flags(o.main(), o.first(o.EVERY), *words, options=[ONLY_JIT])
    assert kernels_of("app") == {"A": [JIT]}


def test_values_with_spaces_and_commas_arrive_whole():
    options = [f"--device-targets={NVIDIA},{AMD},{JIT}"]
    options += ["--backend-options=spir64=-cl-mad-enable -cl-opt-disable"]
    without_toolkits = {"CUDA_PATH": "", "ROCM_PATH": ""}  # the flags name them
    link_with_flags(o.main(), o.first(o.EVERY), options=options, env=without_toolkits)
    assert kernels_of("app") == {"A": [AMD, NVIDIA, JIT]}
    assert b"-cl-mad-enable -cl-opt-disable" in Path("app").read_bytes()


def test_command_line_wins_over_the_flags():
    driver = f"syclink link --device-targets={NVIDIA} -- g++"
    link_with_flags(o.main(), o.first(o.EVERY), options=[ONLY_JIT], driver=driver)
    assert kernels_of("app") == {"A": [NVIDIA]}


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize("driver", ["icpx", "g++", "ccache g++"])
def test_compile_flags_list_headers_that_only_device_code_includes(driver):
    Path("device.hpp").write_text("constexpr int kFactor = 3;\n")
    Path("f.cpp").write_text(
        '#ifdef __SYCL_DEVICE_ONLY__\n#include "device.hpp"\n'
        "__attribute__((sycl_device)) int scale(int x) { return kFactor * x; }\n#endif\n"
    )
    ours = ["syclink", "compile", f"--compiler={shutil.which('icpx')}", "--"]
    files = ["-MD", "-MT", "f.o", "-MF", "f.o.d", "-o", "f.o", "-c", "f.cpp"]
    command = [*([] if driver == "icpx" else ours), *driver.split(), *flags("--compile", ONLY_JIT)]
    run(*command, *files, env={"SYCLINK_COMPILER": "/nowhere"})
    assert "device.hpp" in Path("f.o.d").read_text()
    assert [export["name"] for export in inspect("f.o")["exports"]] == ["scale(int)"]


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("driver", [[], ["--offload-new-driver"]], ids=["old", "new"])
@pytest.mark.parametrize("together", [False, True])
def test_without_an_output_each_source_gets_its_own_dependencies(driver, together):
    stems = ["a", "a-b", "f"]
    for stem in stems:
        Path(f"{stem}.hpp").touch()
        Path(f"{stem}.cpp").write_text(
            f'#ifdef __SYCL_DEVICE_ONLY__\n#include "{stem}.hpp"\n#endif\n'
        )
    for group in [stems] if together else [[stem] for stem in stems]:
        run(
            "icpx",
            *flags("--compile", ONLY_JIT),
            *driver,
            "-MMD",
            "-c",
            *(f"{each}.cpp" for each in group),
        )
    for stem in stems:
        assert re.findall(r"([\w-]+)\.hpp", Path(f"{stem}.d").read_text()) == [stem]
