"""Programs on Intel's GPU driver, which loads and launches kernels but executes none."""

import shlex
from pathlib import Path

import pytest
from features.gpu import FULL_SEEDS, QUICK_SEEDS
from features.gpu.check import check_seed
from support import null_gpu
from support import objects as o
from support.commands import archive, images_of, inspect, link, run, shared
from support.null_gpu import COMPILES, DATA_CENTRE, DISCRETE, INTEGRATED, RUNS, THROWS, launch
from support.objects import AMD, CPU, JIT, NVIDIA
from support.projects import build, configure, copy_fixture, edit
from support.tiers import full
from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.images.coverage import kernel_codes
from syclink.formats.images.launch import start_on
from syclink.formats.images.table import read_images
from syclink.targets.parse import parse_target

GEN, PVC = "spir64_gen", "intel_gpu_pvc"
GEN_BACKEND = f"-Xsycl-target-backend={GEN}"
EVERY_GPU = """pvc pvc_vg acm_g10 acm_g11 acm_g12 tgllp rkl mtl_u mtl_h arl_h bmg_g21 bmg_g31 lnl_m
ptl_h ptl_u wcl nvl_s nvl_u""".split()


def source(name, text, targets, *flags):
    prelude = f'#include "device_global.hpp"\n{null_gpu.KERNEL_MACRO}'
    return o.from_text(name, f"{prelude}\n{text}", targets, "-O2", *flags)


def kernel(targets, *flags):
    return source("kernel", "KERNEL(K0, SIDE(x + 1, -1))", targets, *flags)


def plain_link(targets, *words):
    flags = ["-fsycl", f"-fsycl-targets={targets}", f"-Wl,-rpath,{o.prefix_of()}/lib"]
    run("icpx", *flags, null_gpu.host_object(), *words, "-o", "app")


def check(*options, status=0):
    return run("syclink", "check", *options, "app", status=status).stderr


@pytest.mark.parametrize(
    ("targets", "options"),
    [
        (f"{GEN},{JIT}", "-device pvc,acm-g10,bmg -exclude_ir"),
        (f"{PVC},{GEN}", "-device bmg"),
        (f"intel_gpu_acm_g10,{JIT}", ""),
        *(full(GEN, f"-device {each}") for each in ("acm-g10", "mtl", "ptl", "ptl-u", "12.55.0")),
        *(full(GEN, f"-device {each}") for each in ("dg2,mtl,ptl", "tgllp:rkl", "xe2", "xe-hpg")),
        full(GEN, "-device bmg-g21 -exclude_ir"),
        full(f"{GEN},{PVC},{CPU}", "-device mtl-h -exclude_ir"),
        full(f"{PVC},{GEN}", "-device dg2 -exclude_ir"),
        full("intel_gpu_bmg_g21,intel_gpu_mtl_u", ""),
    ],
)
def test_model_agrees_with_the_driver(targets, options):
    """Plain icpx links these, so that the images are also in orders that Syclink avoids."""
    plain_link(targets, kernel(targets), *([GEN_BACKEND, options] if options else []))
    (codes,) = kernel_codes(read_images(elf.Elf(View.of_file("app")))).values()
    model = {
        gpu: start_on(parse_target(gpu or CPU), codes).name.lower() for gpu in [*EVERY_GPU, ""]
    }
    assert model == {gpu: launch(gpu).start for gpu in model}


def test_check_and_inspect_tell_a_slow_start_from_a_failure():
    link(
        null_gpu.host_object(),
        kernel(GEN),
        "-Xs",
        "-device bmg",
        options=["--device-targets=lnl_m"],
    )
    check("--strict", "--require-aot", "--device-targets=bmg,lnl_m")
    assert "effect     a slow start" in check("--device-targets=pvc", status=1)
    assert "effect     a failure" in check(f"--device-targets={CPU}", status=1)
    launches = inspect("app")["launches"]
    assert [launches[name] for name in ("intel_gpu_lnl_m", "intel_gpu_other", CPU)] == [
        RUNS,
        COMPILES,
        THROWS,
    ]
    assert "compiled at start-up on other Intel GPUs" in run("syclink", "inspect", "app").stdout


def test_require_aot():
    link(null_gpu.host_object(), kernel(f"{PVC},{JIT}"))
    check("--strict", "--device-targets=pvc,bmg")
    check("--require-aot")
    check("--require-aot", "--device-targets=pvc")
    message = check("--require-aot", "--device-targets=pvc,bmg", status=1)
    assert "error[slow-start]: app has kernels that are not compiled ahead of time" in message
    assert "for intel_gpu_bmg\n" in message
    assert "for intel_gpu_pvc\n" not in message
    link(null_gpu.host_object(), kernel(JIT))
    assert "error[slow-start]" in check("--require-aot", status=1)


@pytest.mark.parametrize(("more", "effect"), [("", "a slow start"), (" -exclude_ir", "a failure")])
def test_link_says_what_an_unserved_gpu_does(more, effect):
    words = [null_gpu.host_object(), kernel(GEN), "-Xs", f"-device pvc{more}"]
    message = link(*words, options=["--device-targets=pvc,mtl_h"], quiet=False).stderr
    assert f"effect     {effect}" in message
    assert launch("mtl_h").start == (THROWS if more else COMPILES)


def test_spir64_is_no_fallback_for_a_gpu_that_gets_the_spir64_gen_image():
    words = [null_gpu.host_object(), kernel(f"{GEN},{JIT}"), "-Xs", "-device pvc -exclude_ir"]
    message = link(*words, options=["--strict", "--device-targets=pvc,mtl_h"], status=1).stderr
    assert "effect     a failure" in message
    link(*words)
    assert launch("mtl_h").start == THROWS
    assert "effect     a failure" in check("--device-targets=mtl_h", status=1)


@pytest.mark.parametrize(
    "options",
    [
        "-device pvc -exclude_ir -options '-cl-mad-enable -cl-poison-unsupported-fp64-kernels'",
        full("-device pvc -q -options '-ze-intel-greater-than-4GB-buffer-required -cl-mad-enable'"),
    ],
)
def test_oclocs_options_do_not_break_the_cpu_device(options):
    words = [kernel(f"{GEN},{JIT}"), "-Xs", options]
    plain_link(f"{GEN},{JIT}", *words)
    assert launch("").start == THROWS
    assert "target-not-covered" in check(f"--device-targets={CPU}", status=1)
    link(null_gpu.host_object(), *words, options=["--strict"])
    assert run("./app").stdout == "K0 launched: 4\n"
    images = read_images(elf.Elf(View.of_file("app")))
    assert all("-cl-mad-enable" in each.options for each in images if each.target.is_jit)
    check("--strict", f"--device-targets=pvc,{CPU}")


@pytest.mark.parametrize("linker", ["lld", full("bfd"), full("mold")])
def test_named_gpu_gets_its_own_image_whatever_the_order(linker):
    options = [GEN_BACKEND, "-device dg2 -exclude_ir"]
    both = kernel(f"{PVC},{GEN}")
    run("syclink", "prelink", archive("lib.a", both), "-o", "pre.a", "--", *options)
    for inputs in ([both, *options], ["-Wl,-u,_Z7startK0Pi", "pre.a"]):
        link(null_gpu.host_object(), *inputs, f"-fuse-ld={linker}", options=["--strict"])
        assert (launch("pvc").start, launch("acm_g11").start) == (RUNS, RUNS)
        check("--strict", "--require-aot", "--device-targets=pvc,dg2")


def test_images_that_another_link_put_in_the_wrong_order():
    targets = f"{PVC},{GEN}"
    words = [kernel(targets), GEN_BACKEND, "-device dg2 -exclude_ir"]
    plain_link(targets, *words)
    assert launch("pvc").start == THROWS
    assert "error[rival-images]" in check(status=1)
    run("icpx", "-fsycl", "-fsycl-link", "-fPIC", f"-fsycl-targets={targets}", *words, "-o", "d.o")
    assert "error[rival-images]" in link(null_gpu.host_object(), words[0], "d.o", status=1).stderr


COUNTS = """
    EXTERNAL_GLOBAL Global<int> external_calls;
    inline Global<int> inline_calls;
    static Global<int> static_calls;
    SYCL_EXTERNAL int twice(int x, bool counts) {
      if (counts) x += ++external_calls.get() + ++inline_calls.get() + ++static_calls.get();
      return SIDE(2 * x, -1);
    }"""
NEVER_COUNTS = "SYCL_EXTERNAL int twice(int, bool); KERNEL(K0, SIDE(twice(x, false), -1))"


@pytest.mark.parametrize("is_shared", [True, False])
def test_variable_stays_when_a_backend_removes_its_last_use(is_shared):
    targets = f"{PVC},{JIT},{NVIDIA},{AMD}"
    library = [source("counts", COUNTS, targets)]
    library = shared("counts", *library) if is_shared else library
    consumer = source("never", NEVER_COUNTS, targets)
    link(null_gpu.host_object(), consumer, *library, options=["--strict"])
    assert (launch("pvc").start, launch("mtl_h").start) == (RUNS, COMPILES)
    assert run("./app").stdout == "K0 launched: 6\n"
    for target in (NVIDIA, AMD):
        assert any(b"inline_calls" in image for image in images_of("app", target))


def test_esimd_image_gains_no_variable():
    text = """
        static Global<int> calls;
        KERNEL(K0, ++calls.get())
        class K1;
        void start(int *p) { entry<K1>([=]() [[intel::sycl_explicit_simd]] { *p += 2; }); }"""
    link(null_gpu.host_object(), source("both", text, PVC), options=["--strict"])
    assert launch("pvc", "./app", 2).kernels == {"K0", "K1"}


def test_check_finds_the_variable_that_plain_icpx_loses():
    plain_link(PVC, source("counts", COUNTS, PVC), source("never", NEVER_COUNTS, PVC))
    assert launch("pvc").start == THROWS
    message = check(status=1)
    assert "error[lost-device-variable]" in message
    assert "lists static_calls" in message
    assert "external_calls" not in message


def test_check_accepts_a_static_variable_that_is_used():
    targets = f"{PVC},{NVIDIA},{AMD}"
    uses = source("uses", "static Global<int> calls; KERNEL(K0, ++calls.get())", targets)
    plain_link(targets, uses, *o.sdk_flags())
    assert launch("pvc").start == RUNS
    check("--strict")


ASKS_FOR_ITS_GPU = """
    #if __SYCL_TARGET_INTEL_GPU_PVC__
    #define VALUE 1111
    #elif __SYCL_TARGET_INTEL_GPU_BMG_G21__ || __SYCL_TARGET_INTEL_GPU_BMG_G31__
    #define VALUE 2222
    #else
    #define VALUE 3333
    #endif
    KERNEL(K0, VALUE)"""


def compiled_for(targets):
    flags = run("syclink", "flags", "--compile", f"--device-targets={targets}")
    Path("asks.cpp").write_text(null_gpu.KERNEL_MACRO + ASKS_FOR_ITS_GPU)
    run("icpx", *shlex.split(flags.stdout), "-O2", "-fPIC", "-c", "asks.cpp")
    return flags.stderr


def test_family_is_compiled_for_each_of_its_gpus():
    assert compiled_for("pvc,bmg") == ""
    code = run("syclink", "inspect", "--ir", "K0", "asks.o").stdout
    assert [code.count(f"i32 {value}") for value in (1111, 2222, 3333)] == [1, 2, 0]
    link(null_gpu.host_object(), archive("lib.a", "asks.o"), "-Wl,-u,_Z7startK0Pi")
    assert {launch(gpu).start for gpu in ("pvc", "bmg_g21", "bmg_g31")} == {RUNS}


@pytest.mark.parametrize(
    ("family", "gpus"),
    [("xe_lpgplus", "arl_h"), full("xe", "tgllp acm_g11 pvc_vg mtl_u"), full("xe3", "wcl nvl_u")],
)
def test_generation_is_built_for_every_gpu(family, gpus):
    compiled_for(family)
    link(null_gpu.host_object(), "asks.o", options=["--strict", f"--device-targets={family}"])
    assert {launch(gpu).start for gpu in gpus.split()} == {RUNS}


def test_gpu_that_the_compiler_cannot_name_is_built_with_a_note():
    note = compiled_for("ptl_h,nvl_s")
    assert "has no working target intel_gpu_nvl_s" in note
    assert "`otherwise`" in note
    link(null_gpu.host_object(), "asks.o", options=["--strict"])
    assert (launch("ptl_h").start, launch("nvl_s").start) == (RUNS, RUNS)


def test_spir64_gen_code_is_built_for_the_gpus_that_are_named():
    link(null_gpu.host_object(), kernel(GEN), options=["--strict", "--device-targets=bmg_g21,pvc"])
    assert (launch("pvc").start, launch("bmg_g21").start) == (RUNS, RUNS)


@pytest.mark.parametrize(("target", "device"), [(CPU, ""), (PVC, "pvc")])
def test_forced_target_is_compiled_ahead_of_time(target, device):
    flags = ["-fsycl", f"-fsycl-targets={target}", "-fsycl-force-target=spir64"]
    library = ["-Wl,-u,_Z7startK0Pi", archive("lib.a", kernel(JIT))]
    link(*flags, null_gpu.host_object(), *library, options=["--strict"])
    assert inspect("app")["targets"] == [target]
    assert launch(device).start == RUNS


def test_forced_target_needs_one_target():
    flags = ["-fsycl", f"-fsycl-targets={CPU},{PVC}", "-fsycl-force-target=spir64"]
    assert "needs one target" in link(*flags, kernel(JIT), status=2).stderr


@pytest.mark.parametrize("name", ["shared_library", full("device_state"), full("library_kinds")])
def test_fixture_launches_on_each_kind_of_gpu(name):
    gpus = (DATA_CENTRE, DISCRETE, INTEGRATED, "acm_g10", "lnl_m")
    project = copy_fixture(name)
    if name == "shared_library":
        edit(project / "CMakeLists.txt", " DEVICE_TARGETS spir64_x86_64 nvidia_gpu_sm_80", "")
    devices = ",".join(gpus).replace("_", "-")
    ahead = {"SYCLINK_OPTIONS": f"--backend-options '{GEN}=-device {devices}'"}
    for target, environment, start in ((GEN, ahead, RUNS), (JIT, {}, COMPILES)):
        configure(project, f"-DSYCLINK_DEVICE_TARGETS={target}", "-DCMAKE_CXX_FLAGS=-O1")
        build(env=environment)
        assert {gpu: launch(gpu, "build/app").start for gpu in gpus} == dict.fromkeys(gpus, start)


@pytest.mark.parametrize("seed", [*QUICK_SEEDS, *map(full, FULL_SEEDS)])
def test_generated_program_agrees_with_plain_icpx(seed, tmp_path):
    outcome = check_seed(seed, tmp_path)
    assert not outcome.faults, outcome
