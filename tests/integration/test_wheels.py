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


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("system", ["cmake", "meson"])
@pytest.mark.parametrize("frontend", ["uv", "pip"])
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


@pytest.mark.full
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


@pytest.mark.full
def test_extension_calls_into_another_wheel(builder, cache, monkeypatch):
    """setuptools builds both wheels, the second by the three steps of PyTorch's SyclExtension."""
    o.needs_ocloc()
    monkeypatch.delenv("CXX")
    library, extension = copy_fixture("wheel_setuptools"), copy_fixture("torch_extension", "ops")
    run(builder / "uv", "venv", "--python", sys.executable, "fresh")
    install = [builder / "uv", "pip", "install", "--python", "fresh"]
    run(*install, our_wheel(), "setuptools", "auditwheel", "patchelf", "intel-opencl-rt==2025.3.*")
    fresh = Path("fresh").absolute()
    monkeypatch.setenv("PATH", f"{fresh}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("SYCLINK_OPTIONS", "--strict --summary")

    def wheel_of(source, folder):
        flags = ["--wheel", "--no-build-isolation", "--python=fresh/bin/python", "-o", folder]
        result = run(builder / "uv", "build", *flags, source)
        return *Path(folder).glob("*.whl"), result.stderr

    def square(status=0):
        command = [
            "env",
            "-i",
            f"OCL_ICD_FILENAMES={fresh}/lib/libintelocl.so",
            fresh / "bin/python",
        ]
        script = "try: import ops; print(ops.square(6))\nexcept ImportError as e: exit(str(e))"
        return run(*command, "-c", script, status=status, cwd=fresh)

    shapes, _ = wheel_of(library, "1.0")
    run(*install, shapes)
    _, messages = wheel_of(extension, "first")
    assert "sycl_dlink.o: 2 units, 2 built" in messages
    edit(extension / "module.cpp", "side, side", "side, side + 1")
    ops, messages = wheel_of(extension, "second")
    assert "sycl_dlink.o: 2 units, 0 built, 2 reused" in messages

    runtime = ["libsycl.so.*", "libintlc.so.*", "libimf.so", "libsvml.so", "libirng.so"]
    excluded = [f"--exclude={name}" for name in (*runtime, "libshapes.so.1")]
    for wheel in (shapes, ops):
        assert not names_the_compiler(wheel)
        run("auditwheel", "repair", *excluded, "--wheel-dir=dist", wheel)
    repaired = sorted(Path("dist").glob("*.whl"))
    run("syclink", "check", "--strict", "--require-syclink", "--device-targets=pvc,x86_64", "dist")
    run(*install, "--reinstall", "--no-deps", *repaired)
    assert square().stdout == "42\n"
    assert run("syclink", "diff", shapes, repaired[1]).stdout.startswith("compatible")

    edit(library / "area.cpp", "width * height", "width + height")
    changed, _ = wheel_of(library, "changed")
    assert "changed    area(int, int)" in run("syclink", "diff", shapes, changed, status=1).stdout
    assert "libshapes" in run("syclink", "diff", shapes, ops, status=1).stdout
    assert "stale-copy" in run("syclink", "check", changed, ops, status=1).stderr
    run(*install, "--reinstall", "--no-deps", changed)
    assert "__syclink_guard__Z4areaii" in square(status=1).stderr
