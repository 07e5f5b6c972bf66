"""PYTHONPATH and PYTHONHOME, as a cluster's modules set them for another Python."""

import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from support import objects as o
from support.commands import ROOT, link, output_of, run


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


def test_tools_get_no_variable_that_the_user_did_not_set():
    Path("elsewhere").symlink_to(shutil.which("syclink"))
    shown = run("env", "-uPYTHONHOME", "PYTHONPATH=a", "./elsewhere", "link", "--", "env").stdout
    names = ("PYTHONHOME", "PYTHONPATH", "_SYCLINK", "_syclink")
    assert [line for line in shown.splitlines() if line.startswith(names)] == ["PYTHONPATH=a"]


def test_installation_that_only_pythonpath_finds(foreign):
    """As a package manager lays it out, with the dependencies in a folder of their own."""
    (wheel,) = (ROOT / ".dev/wheels").glob("syclink-*.whl")
    run("uv", "venv", "--python", sys.executable, "bare")
    run("uv", "pip", "install", "--python", "bare", "--no-deps", "--prefix", "module", wheel)
    (ours,) = Path("module").absolute().glob("lib/*/site-packages")
    Path("others").mkdir()
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if package.name.startswith(("llvmlite", "elftools", "xxhash", "zstandard")):
            Path("others", package.name).symlink_to(package)
    path = {"PYTHONPATH": f"{ours}:{os.getcwd()}/others:{foreign['PYTHONPATH']}"}
    command = ["icpx", o.main(), o.first(o.JIT), "-o", "app"]
    run("module/bin/syclink", "link", "--", *command, env=path)
    assert output_of() == "11"
    include = run("module/bin/syclink", "cmake-include", env=path).stdout
    assert include.startswith(f"{os.getcwd()}/module/share/")
