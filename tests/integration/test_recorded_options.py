"""Backend options belong to the kernels that were compiled with them."""

import json

import pytest
from support import objects as o
from support.adoption import project
from support.commands import archive, images_of, inspect, link, output_of, run
from support.objects import AMD, CPU, JIT, NVIDIA
from support.projects import build, configure, meson_setup, ninja

LARGE = "-options -cl-intel-256-GRF-per-thread"
PVC = "intel_gpu_pvc"


def recording(option):
    words = run("syclink", "flags", "--compile", f"--backend-options={option}").stdout
    return [word for word in words.split() if word.startswith("-Xclang")]


def registers(file="app"):
    rows = json.loads(run("syclink", "report", "--json", file).stdout)["kernels"]
    return {row["name"]: row["registers"] for row in rows}


def instruction_sets():
    return {image["instruction_set"] for image in inspect("app")["images"]}


@pytest.mark.full
def test_each_object_keeps_its_options():
    o.needs_ocloc()
    first, second = o.first(PVC, *recording(f"pvc={LARGE}")), o.second(PVC)
    same_kernel = o.first(PVC, ENTRY="again")  # options make no kernel-name-conflict
    for inputs in (
        [first, same_kernel, second],
        ["-Wl,-u,second", archive("lib.a", first, second)],
    ):
        link(o.main(), *inputs, options=["--strict"])
        assert registers() == {"A": 256, "B": 128}
    link(o.main(), first, second, options=["--strict", f"--backend-options=pvc={LARGE}"])
    assert registers() == {"A": 256, "B": 256}
    message = link(o.main(), first, second, "-fsycl-device-code-split=off", quiet=False).stderr
    assert "warning[mixed-backend-options]" in message
    assert registers() == {"A": 256, "B": 256}


def test_all_cpu_kernels_are_built_for_the_oldest_processor():
    """After an image for sse4.2, the CPU device would refuse one for avx2."""
    old = o.first(CPU, *recording("x86_64=-march=sse4.2"))
    link(o.main(), old, o.second(CPU), options=["--strict"])
    assert (instruction_sets(), output_of()) == ({"sse4.2"}, "11 22")
    newer = o.second(CPU, *recording("x86_64=-march=avx2"))
    assert "mixed-backend-options" in link(o.main(), old, newer, quiet=False).stderr
    assert instruction_sets() == {"sse4.2"}
    link(o.main(), old, o.second(CPU), options=["--backend-options=x86_64=-march=avx"])
    assert instruction_sets() == {"avx"}


@pytest.mark.full
@pytest.mark.parametrize("mode", ["-fsycl-rdc", "-fno-sycl-rdc"])
def test_nvidia_and_amd_options_take_effect_in_the_link(mode):
    def linked(target, *flags):
        flags = ["-fsycl", f"-fsycl-targets={target}", *o.sdk_flags(), "-fPIC", "-w", mode, *flags]
        names = ["-DENTRY=first", "-DKERNEL=A", "-DVALUE=11"]
        run("syclink", "compile", "--", "icpx", *flags, *names, "-c", o.SOURCES / "constant.cpp")
        return link(o.main(), "constant.o", options=["--strict"], quiet=False).stderr

    assert "registers" in linked(NVIDIA, *recording(f"{NVIDIA}=-v"))
    linked(AMD)
    usual = images_of("app", AMD)
    linked(AMD, *recording(f"{AMD}=-mllvm -amdgpu-waitcnt-forcezero"))
    assert images_of("app", AMD) != usual


def test_options_for_a_target_that_the_object_lacks_get_a_warning():
    message = link(o.main(), o.first(JIT, *recording("sm_80=-v")), quiet=False).stderr
    assert "warning[unused-backend-options]" in message


def test_new_offload_driver_stores_options_too():
    o.needs_ocloc()
    o.needs((2025, 3))
    options = "-device pvc -options '-cl-intel-256-GRF-per-thread -cl-mad-enable'"
    source = o.first("spir64_gen", "-O0", "--offload-new-driver", "-Xsycl-target-backend", options)
    link(o.main(), source)
    assert registers() == {"A": 256}


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    "flags", [["-Xs", "-device pvc -options -cl-mad-enable"], ["-Xsdevice", "-Xs", "pvc"]]
)
def test_device_reaches_only_ocloc(flags):
    o.needs_ocloc()
    inputs = [
        "-fsycl",
        "-fsycl-targets=spir64_gen,spir64",
        *flags,
        o.main(),
        o.first("spir64_gen,spir64"),
    ]
    link(*inputs, options=["--strict"])
    assert output_of() == "11"
    run("syclink", "check", "--strict", "--device-targets=pvc", "app")
    run("icpx", *inputs, "-o", "plain")
    assert "mixed-backend-options" in run("syclink", "check", "plain").stderr


@pytest.mark.full
def test_options_for_finished_images_are_reported_unless_in_effect():
    inputs = [o.main(), o.first(CPU, "-fno-sycl-rdc", "-Xsycl-target-backend", "-march=avx")]
    link(*inputs, "-Xs", "-march=avx", options=[f"--backend-options={CPU}=-march=avx"])
    for flags, options in (
        (["-Xs", "-march=avx2"], []),
        ([], [f"--backend-options={CPU}=-march=avx2"]),
    ):
        message = link(*inputs, *flags, options=options, quiet=False).stderr
        assert "-march=avx2 for spir64_x86_64 has no effect on" in message


def two_libraries(body):
    source = project(body)
    for name, entry in (("A", "first"), ("B", "second")):
        defines = f"#define ENTRY {entry}\n#define KERNEL {name}\n#define VALUE 7\n"
        (source / f"{entry}.cpp").write_text(defines + (o.SOURCES / "constant.cpp").read_text())
    return source


@pytest.mark.full
@pytest.mark.parametrize("kind", ["OBJECT", "STATIC -fno-sycl-rdc"])
def test_cmake_library_keeps_its_options(kind):
    o.needs_ocloc()
    kind, _, flag = kind.partition(" ")
    body = f"""set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
        find_package(Syclink REQUIRED)
        add_library(first {kind} first.cpp)
        target_compile_options(first PRIVATE {flag})
        syclink_enable(first DEVICE_TARGETS pvc BACKEND_OPTIONS pvc {LARGE})
        add_executable(app main.cpp second.cpp)
        target_link_libraries(app PRIVATE first)
        syclink_enable(app STRICT)"""
    assert "LINK_DEPENDS_NO_SHARED is turned off for app" in configure(two_libraries(body)).stdout
    build()
    assert registers("build/app") == {"A": 256, "B": 128}


@pytest.mark.full
def test_meson_profile_applies_to_its_own_kernels_and_its_own_link():
    o.needs_ocloc()
    source = two_libraries("")
    (source / "meson.build").write_text(f"""project('p', 'cpp')
        sycl = dependency('syclink', fallback: 'syclink', default_options: [
          'device_targets=pvc', 'profiles=large=--backend-options="pvc={LARGE}"'])
        large = dependency('syclink-large')
        first = static_library('first', 'first.cpp', dependencies: large)
        executable('app', 'main.cpp', 'second.cpp', link_with: first, dependencies: sycl)
        second = static_library('second', 'second.cpp', dependencies: sycl)
        executable('both', 'main.cpp', 'first.cpp', link_whole: second, dependencies: large)""")
    meson_setup(source)
    ninja()
    assert registers("build/app") == {"A": 256, "B": 128}
    assert registers("build/both") == {"A": 256, "B": 256}
