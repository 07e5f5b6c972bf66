import pytest
from support.commands import inspect, link, output_of
from support.objects import CPU, prefix_of
from support.projects import FIXTURES, build, configure, wheels
from syclink.toolchain.health import dynamic_link_support

pytestmark = pytest.mark.large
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
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{prefix}/lib:{prefix_of()}/lib")  # for libOpenCL
    assert dynamic_link_support(str(prefix / "lib/libur_loader.so.0")) == {"opencl:0": False}
