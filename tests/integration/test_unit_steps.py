"""A unit's steps, run by Syclink, against the same unit through the driver."""

import os
import re
import shutil
from functools import partial
from pathlib import Path

import pytest
from support import device_globals
from support import objects as o
from support.commands import link, output_of
from support.objects import AMD, CPU, JIT, NVIDIA
from support.tiers import full
from syclink.cache.store import Cache
from syclink.driver.device_flags import sort_flags
from syclink.driver.line import group
from syclink.formats.files import View
from syclink.formats.objects import bundles
from syclink.targets.parse import parse_target
from syclink.toolchain.link.device_linker import DeviceLinker
from syclink.toolchain.link.driver_route import link_with_driver
from syclink.toolchain.link.pipeline import UnitKind, pipeline_for
from syclink.toolchain.probe.compiler import Compiler

pytestmark = pytest.mark.every_compiler
INTEL = "intel_gpu_pvc"


def folder(name):
    os.mkdir(name)
    return os.path.abspath(name)


class Routes:
    """Both ways to link all the device code of an object."""

    def __init__(self, file, target, *flags, split="auto"):
        self.bitcode = bundles.read_object(View.of_file(str(file))).bundles[0].code.read()
        self.unit = UnitKind(parse_target(target), split)
        self.compiler = Compiler(shutil.which("icpx"), Cache())
        self.flags = sort_flags(group(flags), (), [])

    def steps(self, name="steps", launcher=()):
        linker = DeviceLinker(
            self.compiler, partial(pipeline_for, self.compiler, self.flags, False)
        )
        return linker.link(self.unit, self.bitcode, launcher, folder(name), "failed")

    def driver(self):
        pipeline = pipeline_for(self.compiler, self.flags, False, self.unit)
        assert pipeline.steps is not None
        return link_with_driver(
            self.compiler, pipeline, self.unit.target, self.bitcode, (), folder("driver"), "failed"
        )


def kernels(target, *flags, **macros):
    return o.compiled("steps.cpp", target, *flags, **macros)


@pytest.mark.parametrize("target", [JIT, CPU, NVIDIA, AMD, INTEL])
def test_both_routes_make_the_same_object(target):
    """The object holds the images, their properties, their entries and their options."""
    routes = Routes(kernels(target), target, split="per_kernel")
    assert routes.steps() == routes.driver()


@pytest.mark.parametrize("target", [INTEL, full(JIT), full(NVIDIA), full(AMD)])
def test_both_routes_keep_a_static_device_global(target):
    text = "static Global<int> calls; C first() { return RUN(Count, ++calls.get()); }"
    routes = Routes(device_globals.source("count", text, target), target)
    assert routes.steps() == routes.driver()


@pytest.mark.full
def test_unit_that_needs_a_large_library_gets_it():
    routes = Routes(kernels(JIT, INTEL_MATH=1), JIT)
    content, _ = routes.steps()
    assert content == routes.driver()[0]
    link(o.main(), kernels(JIT, INTEL_MATH=1))
    assert output_of() == "7"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("flags", [[], ["-g"]])
def test_nvidia_unit_that_needs_no_builtin_does_not_open_their_library(flags, monkeypatch):
    routes = Routes(o.first(NVIDIA, *flags), NVIDIA, *flags)
    expected = routes.driver()
    monkeypatch.setenv("SYCLINK_LOG", os.path.abspath("log"))
    assert routes.steps() == expected
    (command,) = re.findall(r"run: .* -only-needed \S*/unit.bc .*", Path("log").read_text())
    assert "remainder.bc" in command and "libspirv" not in command


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", [JIT, CPU, NVIDIA, AMD, INTEL])
def test_bytes_depend_on_neither_folder_nor_launcher(target):
    if target == INTEL:
        o.needs_ocloc()
    # Debug information is where file names get in. ocloc's can differ from one run to the next.
    flags = [] if target == INTEL else ["-g"]
    routes = Routes(o.first(target, *flags), target, *flags)
    assert routes.steps("here") == routes.steps("a longer 'name'", launcher=["env"])


def programs_run(*words, **keywords):
    """Link, and return the commands in the log that are not questions to the driver."""
    link(o.main(), *words, env={"SYCLINK_LOG": os.path.abspath("log")}, **keywords)
    commands = [line.partition(" run: ")[2] for line in Path("log").read_text().splitlines()]
    Path("log").unlink()
    return "\n".join(command for command in commands if "-###" not in command)


def test_known_steps_need_no_driver_and_libraries_are_prepared_once(empty_cache):
    programs_run(o.first(JIT))
    commands = programs_run(o.first(JIT, VALUE=12))
    assert "sycl-post-link" in commands
    for absent in ("-fsycl-link", "clang-offload-bundler", "llvm-foreach", "fallback-imf-fp64"):
        assert absent not in commands
    assert output_of() == "12"


def test_unknown_steps_are_left_to_the_driver():
    assert "-fsycl-link" in programs_run("-fno-sycl-rdc", o.first(CPU), quiet=False)
    assert output_of() == "11"


def test_launcher_in_a_folder_that_the_tools_tables_cannot_name():
    os.chdir(folder("a|b"))
    link(o.main(), o.first(JIT, VALUE=13), options=["--launcher=env"])
    assert output_of() == "13"
