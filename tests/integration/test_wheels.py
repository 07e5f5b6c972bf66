import os
import re
import sys
import zipfile
from pathlib import Path

import pytest
from support import objects as o
from support.commands import output_of, run
from support.projects import copy_fixture, edit, our_wheel

ASK = "import geometry; print(geometry.area(6, 7))"


@pytest.fixture
def builder(monkeypatch):
    """The compiler alone, on the system's C++ library, as a wheel for other machines needs."""
    hidden = (os.path.dirname(sys.executable), str(o.prefix_of() / "gnu"))
    monkeypatch.setenv("PATH", ":".join(f for f in os.get_exec_path() if f not in hidden))
    monkeypatch.delenv("ICPXCFG")
    monkeypatch.setenv("CXX", "icpx")
    return Path(sys.executable).parent


def fixture_for(system, tools):
    source = copy_fixture(f"wheel_{system}")
    # The manual says to give the location, since Syclink is on no index.
    edit(source / "pyproject.toml", '"syclink"', f'"syclink @ {our_wheel().as_uri()}"')
    if system == "meson":
        run(tools / "syclink", "init", "meson", source)
    return source


def names_the_compiler(wheel):
    with zipfile.ZipFile(wheel) as packed:
        return any(bytes(o.prefix_of()) in packed.read(name) for name in packed.namelist())


@pytest.mark.parametrize("system", ["cmake", "meson"])
@pytest.mark.parametrize("frontend", ["pip", "uv"])
def test_wheel_runs_on_intels_runtime_wheels(builder, system, frontend, cache, monkeypatch):
    monkeypatch.setenv("SYCLINK_LOG", str(Path("log").absolute()))
    source = fixture_for(system, builder)
    run(builder / "uv", "venv", "--seed", "--python", sys.executable, "bare")
    if frontend == "pip":
        run("bare/bin/pip", "wheel", "--no-deps", "--wheel-dir=dist", source)
    else:
        run(builder / "uv", "build", "--wheel", "--python=bare", "--out-dir=dist", source)
    backends = re.findall(r"run: \S*/opencl-aot .*", Path("log").read_text())
    assert backends
    assert all("-march=sse4.2" in command for command in backends)
    (wheel,) = Path("dist").glob("*.whl")
    assert not names_the_compiler(wheel)
    assert "passed" in run(builder / "syclink", "check", "--device-targets=x86_64", wheel).stdout

    run(builder / "uv", "venv", "--python", sys.executable, "fresh")
    run(builder / "uv", "pip", "install", "--python", "fresh", f"{wheel}[cpu]")
    fresh = Path("fresh").absolute()
    loaded = (
        "; print(*(l.split()[-1] for l in open('/proc/self/maps') if 'sycl' in l or 'ocl' in l))"
    )
    command = ["env", "-i", f"OCL_ICD_FILENAMES={fresh}/lib/libintelocl.so", fresh / "bin/python"]
    answer, libraries = output_of(*command, "-c", ASK + loaded).splitlines()
    assert answer == "42"
    assert f"{fresh}/lib/libsycl.so" in libraries
    assert str(o.prefix_of()) not in libraries


@pytest.mark.parametrize("system", ["cmake", "meson"])
def test_editable_install_rebuilds(builder, system, monkeypatch):
    source = fixture_for(system, builder)
    run(builder / "uv", "venv", "--python", sys.executable, "fresh")
    install = [builder / "uv", "pip", "install", "--python", "fresh"]
    run(
        *install,
        our_wheel(),
        "ninja",
        *(["scikit-build-core", "cmake"] if system == "cmake" else ["meson-python"]),
    )
    monkeypatch.setenv("PATH", f"{Path('fresh/bin').absolute()}:{os.environ['PATH']}")
    settings = ["-Ceditable.rebuild=true", "-Cbuild-dir=build"] if system == "cmake" else []
    run(*install, "--no-build-isolation", *settings, "-e", source)
    assert output_of("fresh/bin/python", "-c", ASK).splitlines()[-1] == "42"
    edit(source / "units.hpp", "= 1", "= 2")
    assert output_of("fresh/bin/python", "-c", ASK).splitlines()[-1] == "84"
    if system == "cmake":  # A wheel from the same build folder must lose the editable's run path.
        flags = ["--wheel", "--no-build-isolation", "--python=fresh/bin/python", "--out-dir=dist"]
        run(builder / "uv", "build", *flags, "-Cbuild-dir=build", source)
        (wheel,) = Path("dist").glob("*.whl")
        assert not names_the_compiler(wheel)
