"""PYTHONPATH and PYTHONHOME, as a cluster's modules set them for another Python."""

import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from support import objects as o
from support.commands import link, output_of, run
from support.projects import our_wheel


@pytest.fixture
def foreign(cache):
    names = [*sys.stdlib_module_names, "sitecustomize", "syclink", "llvmlite", "elftools"]
    for name in names:
        Path("foreign", name).mkdir(parents=True)
        Path("foreign", name, "__init__.py").write_text("raise SystemExit('another Python')")
    return {"PYTHONPATH": f"{os.getcwd()}/foreign:/my modules", "PYTHONHOME": "/another python"}


def watching(name, program):
    """A script that notes the variables, then runs a program."""
    script = Path("tools", name).absolute()
    script.parent.mkdir(exist_ok=True)
    note = f'echo "$PYTHONPATH|$PYTHONHOME" >> {script}.saw'
    script.write_text(f'#!/bin/sh\n{note}\nexec {program} "$@"\n')
    script.chmod(0o755)
    return script


def seen_by(script):
    return set(Path(f"{script}.saw").read_text().splitlines())


def test_launcher_works_and_the_users_tools_see_them(foreign):
    driver, launcher = watching("c++", "g++"), watching("launcher", "env")
    linker = watching("ld", run("g++", "-print-prog-name=ld").stdout.strip())
    inputs = [o.main(), o.caller(), o.function(), f"-B{linker.parent}"]
    options = ["--device-targets=spir64", f"--launcher={launcher}"]
    link(*inputs, driver=str(driver), options=options, env=foreign)
    assert output_of() == "42"
    assert all(seen_by(tool) == {"|".join(foreign.values())} for tool in (driver, linker, launcher))


def test_hooks_that_a_build_files_flags_name(foreign):
    def flags(kind):
        return shlex.split(run("syclink", "flags", kind, env=foreign).stdout)

    macros = ["-DNAME=scale", "-DBODY=3*x", "-fPIC"]
    source = o.SOURCES / "function.cpp"
    run("icpx", *flags("--compile"), *macros, "-MD", "-c", source, "-o", "f.o", env=foreign)
    run("g++", o.main(), o.caller(targets=o.JIT), "f.o", *flags("--link"), "-o", "app", env=foreign)
    assert output_of() == "42"


def test_ninja_file_of_a_plan(foreign):
    command = ["icpx", o.main(), o.first(o.JIT), "-o", "app"]
    text = run("syclink", "plan", "--format=ninja", "--", *command).stdout
    Path("build.ninja").write_text(text)
    run("ninja", env=foreign)
    assert output_of() == "11"


@pytest.mark.parametrize("given", [[], ["PYTHONPATH="], ["PYTHONPATH=a"]])
def test_tools_get_no_variable_that_the_user_did_not_set(given):
    Path("elsewhere").symlink_to(shutil.which("syclink"))
    command = ["./elsewhere", "link", "--", "env"]
    shown = run("env", "-uPYTHONHOME", "-uPYTHONPATH", *given, *command).stdout
    names = ("PYTHONHOME", "PYTHONPATH", "_SYCLINK", "_syclink")
    assert [line for line in shown.splitlines() if line.startswith(names)] == given


@pytest.mark.full
@pytest.mark.parametrize("layout", ["--prefix", "--target"])
def test_installation_that_only_pythonpath_finds(foreign, layout):
    """As a package manager lays it out, with the dependencies in a folder of their own."""
    run("uv", "venv", "--python", sys.executable, "bare")
    run("uv", "pip", "install", "--python", "bare", "--no-deps", layout, "module", our_wheel())
    ours = next(Path("module").absolute().rglob("syclink/cli")).parents[1]
    others = sysconfig.get_path("purelib")
    path = {"PYTHONPATH": f"{ours}:{others}:{foreign['PYTHONPATH']}"}
    command = ["icpx", o.main(), o.first(o.JIT), "-o", "app"]
    run("module/bin/syclink", "link", "--", *command, env=path)
    assert output_of() == "11"
    Path("app").unlink()
    plan = run("module/bin/syclink", "plan", "--format=ninja", "--", *command, env=path)
    Path("build.ninja").write_text(plan.stdout)
    run("ninja", env=path)
    assert output_of() == "11"
    include = run("module/bin/syclink", "cmake-include", env=path).stdout
    assert include.startswith(f"{os.getcwd()}/module/share/")


def test_command_runs_its_own_package_when_python_holds_another():
    """pip's isolated builds install to a prefix, for a Python that may have Syclink already."""
    run("uv", "pip", "install", "--python", sys.executable, "--no-deps", "--prefix=p", our_wheel())
    assert output_of("p/bin/syclink", "cmake-dir") == f"{os.getcwd()}/p/share/cmake/Syclink"
