import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, kernels_of, link, output_of, plan, run
from support.device_globals import source
from support.images import assert_complete
from support.objects import AMD, CPU, JIT, NVIDIA

pytestmark = pytest.mark.every_compiler
ONLY_JIT = ["--device-targets", JIT]


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("order", [1, -1])
def test_device_only_callees_are_found_in_any_order(order):
    members = [
        o.device_only_caller("outer"),
        o.function("outer", "scale(x)+1", CALLEE="scale", DEVICE_ONLY=1),
        o.function(DEVICE_ONLY=1),
    ]
    link(o.main(), archive("lib.a", *members[::order]))
    assert output_of() == "43"


def test_device_only_callee_in_an_earlier_archive():
    callee = archive("libscale.a", o.function(DEVICE_ONLY=1))
    link(o.main(), callee, archive("libcall.a", o.device_only_caller()), options=ONLY_JIT)
    assert output_of() == "42"


def test_unused_members_are_left_out():
    broken = o.second_caller("nowhere")
    link(o.main(), archive("lib.a", o.second(), o.first(), broken), options=ONLY_JIT)
    assert kernels_of("app") == {"A": [JIT]}
    assert output_of() == "11"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    ("target", "written", "respelt"),
    [
        (NVIDIA, "nvptx64-nvidia-cuda-sm_80", "nvptx64-nvidia-cuda--sm_80-"),
        (AMD, "amdgcn-amd-amdhsa-gfx90a", "amdgcn-amd-amdhsa--gfx90a-"),
    ],
)
def test_bundle_ids_spelt_otherwise(target, written, respelt):
    section = "__CLANG_OFFLOAD_BUNDLE__sycl-"
    run(
        "objcopy",
        f"--rename-section={section}{written}={section}{respelt}",
        o.first(o.EVERY),
        "a.o",
    )
    assert respelt in run("readelf", "-SW", "a.o").stdout
    link("-fsycl", f"-fsycl-targets={target}", o.main(), archive("lib.a", "a.o"))
    assert_complete("app", target, "_ZTS1A")


@pytest.mark.full
def test_order_of_targets_does_not_change_the_bytes(monkeypatch):
    library = archive("lib.a", o.first(f"{JIT},{NVIDIA}"))
    results = set()
    for number, named in enumerate([f"{JIT},{NVIDIA}", f"{NVIDIA},{JIT}", None]):
        monkeypatch.setenv("SYCLINK_CACHE_DIR", f"cache{number}")
        link("-fsycl", *([f"-fsycl-targets={named}"] if named else []), o.main(), library)
        assert kernels_of("app") == {"A": [NVIDIA, JIT]}
        results.add(Path("app").read_bytes())
    assert len(results) == 1


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("named", [f"{AMD},{CPU}", f"{CPU},{AMD}"])
def test_amd_and_cpu_link_in_either_order(named):
    link(
        "-fsycl", f"-fsycl-targets={named}", o.main(), o.real_caller(), o.function(targets=o.EVERY)
    )
    assert_complete("app", AMD, "_ZTS4Call")
    assert output_of() == "42"


def test_inputs_for_different_targets_all_run():
    result = link("-fsycl", o.main(), archive("lib.a", o.first(CPU)), o.second(), quiet=False)
    assert result.stderr.count("syclink:") == 1
    assert "warning[missing-target]: lib.a(A.o) has no device code for spir64" in result.stderr
    assert output_of() == "11 22"


def test_input_that_serves_no_named_target_is_an_error():
    Path("app").write_text("from an earlier link")
    newer = o.first("nvidia_gpu_sm_90")
    message = link(o.main(), newer, options=["--device-targets=sm_80"], status=1).stderr
    assert f"error[no-matching-target]: {newer} has no device code for {NVIDIA}" in message
    assert "built for  nvidia_gpu_sm_90" in message


def test_code_that_runs_there_is_linked_as_what_it_is():
    link(o.main(), o.first(f"{JIT},{NVIDIA}"), options=["--device-targets", f"{CPU} sm_90 pvc"])
    assert kernels_of("app") == {"A": [NVIDIA, JIT]}


@pytest.mark.full
def test_gnu_driver_links_objects_that_are_not_position_independent():
    link("-pie", o.main(), o.first(), driver="g++", options=ONLY_JIT)
    assert "DYN" in run("readelf", "-h", "app").stdout
    fixed = o.first(JIT, pic=False, SYCL_HEADERS=1)
    for kernels in (fixed, archive("lib.a", fixed)):
        link(o.main(), kernels, driver="g++")
        assert output_of() == "11"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
@pytest.mark.parametrize("nested", [False, True])
def test_thin_archive_in_a_subfolder(linker, nested):
    Path("sub/lib.a.p").mkdir(parents=True)
    members = [shutil.copy(each, "sub/lib.a.p") for each in (o.first(), o.second())]
    if nested:
        members = [archive("sub/inner.a", *members, flags="rcsT")]
    archive("sub/lib.a", *members, flags="rcsT")
    flags = [f"-fuse-ld={linker}", f"-B{o.llvm_tool('')}"]
    link(*flags, o.main(), "sub/lib.a", options=ONLY_JIT, driver="g++")
    assert kernels_of("app") == {"A": [JIT]}
    assert output_of() == "11"


@pytest.mark.parametrize(("linker", "expected"), [("bfd", "42 -3"), ("lld", "70 -5")])
def test_host_and_device_take_the_same_definition(linker, expected):
    Path("host.cpp").write_text('int scale(int); extern "C" int second() { return scale(0); }')
    run("g++", "-c", "host.cpp")
    run("ld", "-r", o.caller("scale", JIT), "host.o", "-o", "both.o")
    libraries = [
        archive("libfive.a", o.function(body="5*x", HOST=-5)),
        archive("libcall.a", "both.o"),
        archive("libthree.a", o.function(HOST=-3)),
    ]
    link(f"-fuse-ld={linker}", o.main(), *libraries)
    assert output_of() == expected


def test_strong_definition_beats_an_earlier_weak_one():
    weak = o.function(body="5*x", LINKAGE="__attribute__((weak))")
    link(o.main(), o.caller(), weak, o.function(), options=ONLY_JIT)
    assert output_of() == "42"
    link(o.main(), o.caller(), weak, options=ONLY_JIT)
    assert output_of() == "70"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("wanted", [0, 1])
def test_members_that_share_a_name(wanted):
    members = []
    for number, each in enumerate([o.first(), o.second()][:: 1 - 2 * wanted]):
        Path(f"d{number}").mkdir()
        members.append(shutil.copy(each, f"d{number}/same.o"))
    link(o.main(), archive("lib.a", *members), options=ONLY_JIT)
    assert kernels_of("app") == {"A": [JIT]}
    assert output_of() == "11"


def test_member_with_device_state_joins_the_host_link():
    text = "static ImageScope<int> count; FUNCTION(accumulate, count.get() += x)"
    library = archive("lib.a", source("counter", text))
    inputs = [o.main(), o.device_only_caller("accumulate"), library]
    assert [each["host"] for each in plan(*inputs, options=ONLY_JIT)["inputs"]] == [True, True]
    link(*inputs, options=ONLY_JIT)
    assert output_of() == "14"


def test_undefined_device_function_is_an_error():
    host_only = o.function(targets=None, LINKAGE="", HOST=7)
    message = link(o.main(), o.caller(), host_only, options=ONLY_JIT, status=1).stderr
    assert "error[undefined-device-symbol]: scale(int) has no device code for spir64" in message
    assert "kernel Call" in message


def test_two_architectures_from_one_backend_option():
    if o.release() < (2025, 3):
        result = run("syclink", "flags", "--compile", "--device-targets=sm_70,sm_80", status=2)
        assert "cannot compile for nvidia_gpu_sm_70, nvidia_gpu_sm_80 in one build" in result.stderr
        return
    flags = run("syclink", "flags", "--compile", "--device-targets=sm_70,sm_80").stdout.split()
    macros = ["-DENTRY=first", "-DKERNEL=A", "-DVALUE=11"]
    run("icpx", *flags, *macros, "-c", o.SOURCES / "constant.cpp", "-o", "a.o")
    backend = ["-Xsycl-target-backend", "--offload-arch=sm_70,sm_80"]
    link("-fsycl", "-fsycl-targets=nvptx64-nvidia-cuda", *backend, o.main(), "a.o")
    assert kernels_of("app") == {"A": ["nvidia_gpu_sm_70", NVIDIA]}


def test_bare_triple_takes_its_architecture_from_the_inputs():
    link(
        o.main(),
        o.first(o.EVERY),
        options=["--device-targets=nvptx64-nvidia-cuda,amdgcn-amd-amdhsa"],
    )
    assert kernels_of("app") == {"A": [AMD, NVIDIA]}


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", ["amd_gpu_gfx90a:xnack+", "nvidia_gpu_sm_90a"])
def test_targets_without_an_alias_everywhere(target):
    flags = run("syclink", "flags", "--compile", "--device-targets", target).stdout.split()
    run("icpx", *flags, "-DNAME=scale", "-DBODY=3*x", "-c", o.SOURCES / "function.cpp")
    run(
        "icpx",
        *flags,
        "-DENTRY=first",
        "-DKERNEL=Call",
        "-DCALLEE=scale",
        "-c",
        o.SOURCES / "caller.cpp",
    )
    link(o.main(), "caller.o", "function.o", options=["--device-targets", target])
    assert_complete("app", target, "_ZTS4Call")
