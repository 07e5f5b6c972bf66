"""What users stored with a release opens in every later one."""

import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import ROOT, inspect, link, output_of, run
from support.objects import CPU, JIT
from support.projects import build, configure
from syclink.formats.stored import interface, prelinked

STORED = ROOT / "tests/stored"


@pytest.mark.parametrize("version", range(1, interface.VERSION + 1))
@pytest.mark.parametrize("target", [JIT, CPU])
def test_device_interface(version, target):
    library = STORED / f"package-{version}/lib/libscale.so"
    link(
        o.main(),
        o.real_caller(),
        library,
        f"-Wl,-rpath,{library.parent}",
        options=["--device-targets", target],
    )
    assert [copy["name"] for copy in inspect("app")["copies"]] == ["scale(int)"]
    assert output_of() == "42"


@pytest.mark.parametrize("package", sorted(STORED.glob("package-*")), ids=lambda path: path.name)
def test_installed_package(package):
    Path("CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.25)
        project(p CXX)
        find_package(Syclink REQUIRED)
        find_package(Scale REQUIRED)
        add_executable(app {o.SOURCES / "main.cpp"} {o.real_caller()})
        target_link_libraries(app Scale::scale)
        syclink_enable(app)"""
    )
    configure(".", f"-DCMAKE_PREFIX_PATH={package}")
    build()
    assert inspect("build/app")["targets"] == [JIT, CPU]
    assert output_of("build/app") == "42"


@pytest.mark.parametrize("version", range(1, prelinked.VERSION + 1))
def test_prelinked_archive(version):
    link(o.main(), STORED / f"prelinked-{version}.a")
    assert len(inspect("app")["images"]) == 1
    assert output_of() == "11"


def test_separate_device_link():
    link(o.main(), STORED / "options-1.o", STORED / "separate-1.o", options=["--strict"])
    assert (inspect("app")["linked_by"], len(inspect("app")["images"])) == ("syclink", 1)
    assert output_of() == "11"


def test_record_of_dropped_kernels():
    message = run("syclink", "check", STORED / "dropped-1.a").stderr
    assert "left out for intel_gpu_tgllp" in message and "first::Precise" in message


def test_recorded_backend_options():
    link(o.main(), STORED / "options-1.o")
    assert b"-cl-mad-enable -cl-opt-disable" in Path("app").read_bytes()
    assert output_of() == "11"
    later = o.first(JIT, "-Xclang=-default-function-attr", "-Xclang=syclink-backend-options=99,x")
    assert "upgrade Syclink" in link(o.main(), later, status=1).stderr


def test_recorded_own_targets():
    """The sample has code for spir64 alone, which an object of version 1 is told that it lacks."""
    options = ["--strict", "--device-targets=sm_80"]
    link(o.main(), STORED / "options-2.o", options=options)
    assert output_of() == "11"
    assert "no-matching-target" in link(o.main(), o.first(JIT), options=options, status=1).stderr


def test_later_versions_get_a_clear_message():
    content = (STORED / "package-1/lib/libscale.so").read_bytes()
    Path("later.so").write_bytes(content.replace(b"SYCLINK\0\x01", b"SYCLINK\0\x63"))
    content = (STORED / "prelinked-1.a").read_bytes()
    Path("later.a").write_bytes(content.replace(b"prelinked_v1", b"prelinked_v9"))
    for name in ("later.so", "later.a"):
        message = link(o.main(), o.caller(), name, status=1).stderr
        assert message.startswith(f"syclink: error: {name}")
        assert "upgrade Syclink" in message
    assert "upgrade" in run("syclink", "configure", "99", status=1).stderr

    package = Path(shutil.copytree(STORED / "package-1", "later"))
    config = package / "lib/cmake/Scale/ScaleConfig.cmake"
    config.write_text(config.read_text().replace('PACKAGE_FORMAT "1"', 'PACKAGE_FORMAT "99"'))
    with pytest.raises(AssertionError, match=r"upgrade\s+Syclink"):
        test_installed_package(package.absolute())


def test_flags_that_a_static_librarys_package_holds():
    """Installed CMake packages and pkg-config files have these. See docs/reference/formats.md."""
    stored = [
        "-Wl,--syclink-required",
        "-Wl,--syclink-allow=kernel-name-conflict%3ASa%2A.o",
        "-Wl,--syclink-backend-options=spir64=-cl-mad-enable%20-cl-opt-disable",
    ]
    inputs = [o.main(), o.first(JIT, KERNEL="Same"), o.second(JIT, KERNEL="Same"), *stored]
    assert "--syclink-required" in run("g++", *inputs, status="failure").stderr
    link(*inputs, driver="g++", options=["--strict"])
    assert b"-cl-mad-enable -cl-opt-disable" in Path("app").read_bytes()
