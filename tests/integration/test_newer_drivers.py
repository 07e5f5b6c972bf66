"""The real compiler, set up as newer ones are: by its name, or by its configuration file."""

import json
import os
from pathlib import Path

import pytest
from support import objects as o
from support.adoption import flag, project
from support.commands import link, output_of, run
from support.objects import CPU, JIT
from support.projects import build, configure, edit, is_idle


@pytest.fixture
def new_driver(tmp_path):
    o.needs((2025, 1))
    text = Path(os.environ["ICPXCFG"]).read_text()
    (tmp_path / "new.cfg").write_text(f"{text}\n--offload-new-driver\n")
    return {"ICPXCFG": tmp_path / "new.cfg"}


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("driver", ["icpx", "g++"])
def test_new_offload_driver_as_the_default(new_driver, driver):
    new = "--offload-new-driver"
    inputs = [o.main(), o.caller("scale", f"{JIT},{CPU}", new), o.function(targets=f"{JIT},{CPU}")]
    link("-fsycl", *inputs, driver=driver, env=new_driver)
    assert output_of() == "42"
    report = json.loads(run("syclink", "inspect", "--json", "app").stdout)
    assert [image["target"] for image in report["files"][0]["images"]] == [JIT, CPU]


def test_flags_for_makefiles_with_the_new_offload_driver(new_driver):
    def flags(kind):
        return run("syclink", "flags", kind, env=new_driver).stdout.split()

    Path("device.hpp").write_text("")
    Path("a.cpp").write_text(
        '#ifdef __SYCL_DEVICE_ONLY__\n#include "device.hpp"\n#endif\n#include "constant.cpp"\n'
    )
    macros = ["-DENTRY=first", "-DKERNEL=A", "-DVALUE=11", f"-I{o.SOURCES}"]
    run("icpx", *flags("--compile"), *macros, "-MD", "-c", "a.cpp", env=new_driver)
    assert "device.hpp" in Path("a.d").read_text()
    run("icpx", *flags("--link"), o.main(), "a.o", "-o", "app", env=new_driver)
    assert output_of() == "11"


@pytest.mark.full
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_unchanged_project_tracks_device_headers_with_the_new_offload_driver(generator):
    o.needs((2025, 1))
    body = """add_executable(app main.cpp scale.cpp kernel.cpp)
        target_link_options(app PRIVATE -fsycl --offload-new-driver)
        set_source_files_properties(scale.cpp kernel.cpp PROPERTIES
          COMPILE_OPTIONS "-fsycl;--offload-new-driver")"""
    source = project(body, name="my source")
    configure(source, flag(), f"-G{generator}")
    build()
    assert output_of("build/app") == "42"
    edit(source / "factor.hpp", "3", "4")
    assert "kernel.cpp.o" not in build()
    assert output_of("build/app") == "56"
    assert is_idle(build())


def test_wrapper_still_runs_for_other_offloading(new_driver):
    Path("plain.cpp").write_text("int main() {}")
    flags = run("syclink", "flags", "--link").stdout.split()
    environment = new_driver | {"SYCLINK_LOG": os.path.abspath("log")}
    run("icpx", *flags, "--offload-link", "plain.cpp", "-o", "app", env=environment)
    assert "/compiler/clang-linker-wrapper --" in Path("log").read_text()


@pytest.mark.parametrize("name", ["dpclang++", "dpclang++-7", "clang++-21", "icpx-2025.3"])
def test_the_driver_is_the_compiler_whatever_else_is_on_path(tmp_path, name):
    real = o.prefix_of() / "bin/icpx" if "icpx" in name else o.llvm_tool("clang++")
    (tmp_path / name).symlink_to(real)
    reply = run("syclink", "configure", "1", f"--driver={tmp_path / name}").stdout.splitlines()
    assert "driver-is-sycl yes" in reply
    assert f"compiler {real if name.startswith('clang') else tmp_path / name}" in reply


def test_link_by_dpclang(tmp_path):
    (tmp_path / "dpclang++-7").symlink_to(o.llvm_tool("clang++"))
    flags = Path(os.environ["ICPXCFG"]).read_text().split()  # which only icpx reads
    words = ["-fsycl", *flags, o.main(), o.first(JIT)]
    link(*words, driver=f"{tmp_path}/dpclang++-7", env={"SYCLINK_LOG": tmp_path / "log"})
    assert output_of() == "11"
    assert "bin/icpx" not in Path("log").read_text()
