"""With -fno-sycl-rdc, a compile's backend work goes through units and the cache."""

import re
from pathlib import Path

import pytest
from support import objects as o
from support.commands import inspect, kernels_of, link, output_of, run
from support.compiles import compile_log, ours
from support.objects import CPU, JIT, SOURCES

FLAGS = ["-fsycl", "-fno-sycl-rdc", "-O2", "-fPIC", f"-I{SOURCES}"]


def compile_kernels(value, count, targets=CPU, name="first", flags=(), **keywords):
    """Returns how many units were built and reused."""
    others = "".join(
        f"on_device<K<{n}>>(1, [](int x) {{ return x + {n}; }});" for n in range(count)
    )
    Path(f"{name}.cpp").write_text(
        f'#include "launch.hpp"\ntemplate <int> class K;\nvoid {name}_others() {{ {others} }}\n'
        f'extern "C" int {name}() {{\n'
        f"  return on_device<K<-1>>(14, [](int x) {{ return x + {value}; }});\n}}\n"
    )
    words = ["icpx", *FLAGS, *flags, f"-fsycl-targets={targets}", "-c", f"{name}.cpp"]
    result = ours(*words, env={"SYCLINK_OPTIONS": "--summary --strict"}, **keywords)
    counts = re.findall(r"(\d+) built, (\d+) reused", result.stderr)
    return tuple(sum(int(row[column]) for row in counts) for column in (0, 1))


def plain_output(*words):
    flags = [*FLAGS, f"-fsycl-targets={CPU}", f"-Wl,-rpath,{o.prefix_of()}/lib"]
    run("icpx", *flags, o.main(), *words, "-o", "plain")
    return output_of("./plain")


@pytest.mark.full
@pytest.mark.every_compiler
def test_edit_recompiles_one_piece_and_plain_icpx_links_the_object(cache):
    units, reused = compile_kernels(1, 100)
    assert units > 1 and reused == 0
    first = Path("first.o").read_bytes()
    assert plain_output("first.o") == "15"
    assert compile_kernels(2, 100) == (1, units - 1)
    assert plain_output("first.o") == "16"
    link(o.main(), "first.o", options=["--strict"])
    assert output_of() == "16"
    assert len(kernels_of("app")) == 101
    assert compile_kernels(1, 100) == (0, units)
    assert Path("first.o").read_bytes() == first


def test_each_target_is_finished_or_left_as_the_driver_would():
    o.needs_ocloc()
    assert sum(compile_kernels(1, 1, f"intel_gpu_pvc,{JIT},{CPU}")) == 2
    link(o.main(), "first.o", options=["--strict"])
    assert kernels_of("app")["K<-1>"] == ["intel_gpu_pvc", JIT, CPU]
    assert output_of() == "15"


@pytest.mark.full
def test_backend_steps_that_cannot_become_units_run_as_they_are():
    assert compile_kernels(
        1, 1, flags=["-fno-sycl-device-lib=all", "-fno-sycl-instrument-device-code"]
    ) == (0, 0)
    assert "left to the driver" not in compile_log()
    assert plain_output("first.o") == "15"


def test_link_compares_finished_kernels():
    compile_kernels(1, 1)
    compile_kernels(1, 2, name="second")
    link(o.main(), "first.o", "second.o", options=["--strict"])
    assert output_of() == "15 15"
    compile_kernels(2, 1, name="second")
    message = link(o.main(), "first.o", "second.o", options=["--strict"], status=1).stderr
    assert "kernel K<-1> has different bodies in first.o and second.o" in message


@pytest.mark.full
def test_source_without_kernels_and_failing_backend_go_as_with_the_driver():
    Path("k.cpp").write_text("int plain() { return 1; }")
    ours("icpx", *FLAGS, f"-fsycl-targets={CPU}", "-c", "k.cpp")
    assert inspect("k.o")["kernels"] == []
    compile_kernels(1, 1)
    words = ["icpx", *FLAGS, f"-fsycl-targets={CPU}", "-Xs", "--no-such-option", "-c", "first.cpp"]
    expected, found = run(*words, status="failure"), ours(*words, status="failure")
    assert (found.returncode, found.stderr.splitlines()[0]) == (
        expected.returncode,
        expected.stderr.splitlines()[0],
    )
    assert "left to the driver" in compile_log()
