"""Syclink as pipx and `uv tool` install it: only a link to the command is on PATH."""

import shutil
import sys
from pathlib import Path

import pytest
from support import objects as o
from support.commands import output_of, run
from support.projects import build, configure, meson_setup, ninja, our_wheel, path_without_syclink

CMAKE = "cmake_minimum_required(VERSION 3.25)\nproject(p CXX)\n"


@pytest.mark.full
@pytest.mark.parametrize("installer", ["pipx", "uv tool"])
def test_builds(installer, monkeypatch):
    here = Path.cwd()
    folders = {"PIPX_HOME": "tools", "PIPX_BIN_DIR": "bin", "PIPX_MAN_DIR": "man"}
    folders |= {"UV_TOOL_DIR": "tools", "UV_TOOL_BIN_DIR": "bin"}
    folders = {variable: here / name for variable, name in folders.items()}
    run(*installer.split(), "install", "--python", sys.executable, our_wheel(), env=folders)
    for tool in ("cmake", "meson", "ninja"):
        Path("bin", tool).symlink_to(shutil.which(tool))
    monkeypatch.setenv("PATH", f"{here}/bin:{path_without_syclink()}")

    Path("source").mkdir()
    shutil.copy(o.SOURCES / "main.cpp", "source")
    shutil.copy(o.first(o.JIT), "source/first.o")
    program = "add_executable(app main.cpp first.o)\n"
    enabled = f"find_package(Syclink 0.2 REQUIRED)\n{program}syclink_enable(app)"
    for text, variable, command in (
        (enabled, "Syclink_DIR", "cmake-dir"),
        (program, "CMAKE_PROJECT_TOP_LEVEL_INCLUDES", "cmake-include"),
    ):
        Path("source/CMakeLists.txt").write_text(CMAKE + text)
        configure("source", f"-D{variable}={output_of('syclink', command)}", build=command)
        assert f"{here}/tools/" in build("--verbose", folder=command)
        assert output_of(f"{command}/app") == "11"

    Path("source/meson.build").write_text(
        """project('p', 'cpp')
        sycl = dependency('syclink', fallback: 'syclink')
        executable('app', 'main.cpp', objects: 'first.o', dependencies: sycl)"""
    )
    meson_setup("source")
    ninja()
    assert output_of("build/app") == "11"
