"""Intel's libraries and runtimes, from their wheels."""

import pytest
from support import objects as o
from support.commands import archive, inspect, link, output_of, run
from support.objects import CPU, JIT
from support.projects import FIXTURES, build, configure, wheels
from syclink.toolchain.health import dynamic_link_support

pytestmark = pytest.mark.full
PRODUCT = "19 22 43 50"


@pytest.fixture
def mkl(monkeypatch):
    prefix = wheels("onemkl", "mkl-devel-dpcpp==2025.3.1", "dpcpp-cpp-rt==2025.3.2")
    # Wheels cannot hold the unversioned links that -l looks for.
    for library in (*prefix.glob("lib/libmkl*.so.?"), *prefix.glob("lib/libtbb.so.12")):
        short = library.with_suffix("")
        if not short.exists():
            short.symlink_to(library.name)
    monkeypatch.setenv("MKLROOT", str(prefix))
    monkeypatch.setenv("TBBROOT", str(prefix))
    return prefix


def test_onemkl(mkl):
    source = FIXTURES / "onemkl"
    configure(
        source,
        f"-DMKL_DIR={mkl}/lib/cmake/mkl",
        "-DMKL_THREADING=sequential",
        "-DMKL_SYCL_THREADING=sequential",
    )
    build()
    assert [image["target"] for image in inspect("build/app")["images"]] == [CPU]
    assert output_of("build/app") == PRODUCT

    link("-fsycl", f"-fsycl-targets={CPU}", "-qmkl", source / "main.cpp")
    assert output_of() == PRODUCT


def test_dynamic_link_query_on_a_runtime_that_has_it(monkeypatch):
    prefix = wheels("runtime-2026", "intel-cmplr-lib-ur==2026.0.0", "intel-cmplr-lib-rt==2026.0.0")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{prefix}/lib:{o.prefix_of()}/lib")  # for libOpenCL
    assert dynamic_link_support(str(prefix / "lib/libur_loader.so.0")) == {"opencl:0": False}


def test_openmp_offload_beside_sycl():
    old = "2024.2.1"  # conda-forge's later builds lack OpenMP's device libraries
    flags = ["-fiopenmp", "-fopenmp-targets=spir64"]
    offloaded = o.compiled("openmp.cpp", None, *flags, version=old)
    runtime = wheels("openmp", "--no-deps", f"intel-openmp=={old}") / "lib"
    for kernel in (o.first(JIT, version=old), archive("lib.a", o.first(JIT, version=old))):
        link(
            "-fsycl",
            *flags,
            f"-L{runtime}",
            f"-Wl,-rpath,{runtime},-rpath-link,{o.prefix_of(old)}/lib",
            o.main(),
            kernel,
            offloaded,
            env=o.environment_of(old),
        )
        assert "__CLANG_OFFLOAD_BUNDLE__openmp-spir" in run("readelf", "-SW", "app").stdout
        loader = {"LD_LIBRARY_PATH": o.prefix_of(old) / "lib"}  # for libomptarget's own needs
        assert output_of(env=o.environment_of(old) | loader) == "11 22"
