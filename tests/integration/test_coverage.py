"""What a link or `check` says of a target comes from the images' own bytes."""

import re
from pathlib import Path

import pytest
from support import objects as o
from support.commands import images_of, inspect, link, run
from support.objects import JIT, NVIDIA


def check(*arguments, status=0):
    return run("syclink", "check", *arguments, "app", status=status).stderr


def finished_for_pvc(targets="spir64_gen"):
    o.needs_ocloc()
    return o.first(targets, "-fno-sycl-rdc", "-Xsycl-target-backend=spir64_gen", "-device 12.60.7")


def test_intel_image_says_its_gpu():
    inputs = [o.main(), finished_for_pvc()]
    message = link(*inputs, options=["--device-targets=bmg"], status=1).stderr
    assert "no-matching-target" in message
    assert "built for  intel_gpu_pvc" in message
    link(*inputs, "-Xs", "-device pvc", options=["--strict", "--device-targets=pvc"])
    assert inspect("app")["images"][0]["gpus"] == ["intel_gpu_pvc"]
    check("--strict", "--device-targets=pvc")
    assert "target-not-covered" in check("--device-targets=bmg", status=1)


@pytest.mark.full
def test_spir64_serves_the_gpu_that_a_finished_image_is_not_for():
    link(o.main(), finished_for_pvc("spir64_gen,spir64"), options=["--device-targets=bmg"])
    assert inspect("app")["targets"] == [JIT]


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(("family", "inside"), [("xe2", "lnl_m,bmg"), ("bmg", "bmg_g21,bmg_g31")])
def test_spir64_gen_code_is_built_for_a_named_family(family, inside):
    o.needs_ocloc()
    options = [
        "--strict",
        f"--device-targets={family}",
        f"--backend-options={family}=-options -cl-mad-enable",
    ]
    link(o.main(), o.first("spir64_gen"), options=options)
    assert b"-cl-mad-enable" in images_of("app", "spir64_gen")[0]
    check("--strict", f"--device-targets={family},{inside}")
    for other in ("pvc", "xe3", "xe"):
        assert "target-not-covered" in check(f"--device-targets={other}", status=1)


def test_machine_code_without_ptx_serves_one_generation():
    inputs = ["--no-cuda-include-ptx=all", o.main(), o.first(NVIDIA)]
    message = link(*inputs, options=["--device-targets=sm_90"], status=1).stderr
    assert "built for  nvidia_gpu_sm_80:no-ptx" in message
    link(*inputs, options=["--device-targets=sm_86"])
    check("--strict", "--device-targets=sm_80,sm_89")
    assert "target-not-covered" in check("--device-targets=sm_90", status=1)


def for_amd(targets, body="x + 1"):
    o.needs((2025, 3))
    flags = [flag for flag in o.flags_for(targets) if flag != "-fsycl"]
    triples = next(flag for flag in flags if flag.startswith("-fsycl-targets="))
    return o.returning(body, "", triples.partition("=")[2], *flags)


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    ("targets", "flags"),
    [
        ("gfx90a:xnack+,gfx942:xnack+", []),
        ("gfx90a,gfx11-generic", []),
        ("gfx90a,gfx1100", ["--offload-compress"]),
    ],
)
def test_amd_architectures_share_one_bundle(targets, flags):
    link(*flags, o.main(), for_amd(targets), options=["--strict"])
    (image,) = (each for each in inspect("app")["images"] if each["kernels"])
    Path("bundle").write_bytes(max(images_of("app", image["target"]), key=len))
    listed = run(o.llvm_tool("clang-offload-bundler"), "-type=o", "-list", "-input=bundle").stdout
    assert sorted(re.findall(r"gfx\S+", listed)) == sorted(targets.split(","))
    check("--strict", f"--device-targets={targets}")


@pytest.mark.full
def test_amd_images_that_cannot_be_merged_link_only_if_the_runtime_can_choose():
    """The kernels differ in an attribute, and so in their images' properties."""
    text = """
        #ifdef __gfx90a__
        #define SIZE 64
        #else
        #define SIZE 32
        #endif
        template <class Name, class Body> [[clang::sycl_kernel]] void entry(const Body &b) { b(); }
        void start(int *p) {
          entry<class K>([=]() [[sycl::reqd_work_group_size(SIZE)]] { ++*p; });
        }"""
    o.needs((2025, 3))
    targets = "amd_gpu_gfx90a,amd_gpu_gfx1100"
    inputs = ["-shared", o.from_text("sized", text, targets)]
    link(*inputs, options=["--strict"])
    assert sum(bool(each["kernels"]) for each in inspect("app")["images"]) == 2
    assert "error[rival-images]" in link(*inputs, "--offload-compress", status=1).stderr
    plain = ["icpx", "-fsycl", f"-fsycl-targets={targets}", *o.sdk_flags(), *inputs, "-o", "app"]
    run(*plain)
    check()
    run(*plain, "--offload-compress")
    assert "error[rival-images]" in check(status=1)


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", [JIT, o.CPU, "intel_gpu_pvc"])
def test_spirv_builtin_that_does_not_exist_is_a_finding(target):
    if "intel" in target:
        o.needs_ocloc()
    prelude = "SYCL_EXTERNAL int __spirv_GroupNothing(int);"
    source = o.returning("SIDE(__spirv_GroupNothing(x), 0)", prelude, target)
    message = link(o.main(), source, status=1).stderr
    assert "error[undefined-device-symbol]: __spirv_GroupNothing(int)" in message


def test_check_gives_the_true_reason_for_a_missing_list():
    source = o.first(JIT, "--offload-new-driver")
    run("icpx", "-fsycl", "--offload-new-driver", o.main(), source, "-o", "app")
    message = check("--strict", status=1)
    assert "the new offload driver" in message
    assert "strip" not in message
    link(o.main(), source)
    check("--strict")
    run(o.llvm_tool("llvm-objcopy"), "--strip-all", "app")
    assert "why        llvm-strip removes it\n" in check("--strict", status=1)


def test_check_finds_a_consumer_that_did_not_link_through_syclink():
    link("-shared", o.function(targets=JIT), output="libscale.so", driver="g++")
    run("icpx", "-fsycl", o.main(), o.caller(targets=JIT), "libscale.so", "-o", "app")
    assert "error[undefined-device-symbol]: scale(int)" in check(status=1)
