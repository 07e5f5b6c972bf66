import os
import re
import sys
import zipfile
from pathlib import Path

import pytest
from support import objects as o
from support.commands import ROOT, output_of, run
from support.projects import copy_fixture, edit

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
    # Ours by its path: an index may have a stranger's package of this name.
    (ours,) = (ROOT / ".dev/wheels").glob("syclink-*.whl")
    edit(source / "pyproject.toml", '"syclink"', f'"syclink @ {ours.as_uri()}"')
    if system == "meson":
        run(tools / "syclink", "init", "meson", source)
    return source


@pytest.mark.parametrize("system", ["cmake", "meson"])
@pytest.mark.parametrize("frontend", ["pip", "uv"])
def test_wheel_runs_on_intels_runtime_wheels(builder, system, frontend, cache, monkeypatch):
    monkeypatch.setenv("SYCLINK_LOG", str(Path("log").absolute()))
    source = fixture_for(system, builder)
    if frontend == "pip":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir=dist", source)
    else:
        run(
            builder / "uv", "build", "--wheel", "--python", sys.executable, "--out-dir=dist", source
        )
    backends = re.findall(r"run: \S*/opencl-aot .*", Path("log").read_text())
    assert backends
    assert all("-march=sse4.2" in command for command in backends)
    (wheel,) = Path("dist").glob("*.whl")
    with zipfile.ZipFile(wheel) as packed:
        assert not any(
            str(o.prefix_of()).encode() in packed.read(name) for name in packed.namelist()
        )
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
    (ours,) = (ROOT / ".dev/wheels").glob("syclink-*.whl")
    run(builder / "uv", "venv", "--python", sys.executable, "fresh")
    install = [builder / "uv", "pip", "install", "--python", "fresh"]
    run(
        *install,
        ours,
        "ninja",
        *(["scikit-build-core", "cmake"] if system == "cmake" else ["meson-python"]),
    )
    monkeypatch.setenv("PATH", f"{Path('fresh/bin').absolute()}:{os.environ['PATH']}")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(o.prefix_of() / "lib"))
    settings = ["-Ceditable.rebuild=true", "-Cbuild-dir=build"] if system == "cmake" else []
    run(*install, "--no-build-isolation", "--no-deps", *settings, "-e", source)
    assert output_of("fresh/bin/python", "-c", ASK).splitlines()[-1] == "42"
    edit(source / "units.hpp", "= 1", "= 2")
    assert output_of("fresh/bin/python", "-c", ASK).splitlines()[-1] == "84"
