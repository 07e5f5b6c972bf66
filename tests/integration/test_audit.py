"""inspect, check and doctor."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, inspect, kernels_of, link, run, shared
from support.objects import AMD, CPU, JIT, NVIDIA

ALL = [AMD, NVIDIA, JIT, CPU]


def check(*words, status):
    result = run("syclink", "check", "--format=json", *words, status=status)
    return [finding["name"] for finding in json.loads(result.stdout)["findings"]]


def plain_link(*words, output="app"):
    run("icpx", "-fsycl", *o.sdk_flags(), *words, "-o", output)


def test_inspect_objects_and_archives():
    assert kernels_of(o.caller(targets=o.EVERY)) == {"Call": ALL}
    assert [each["name"] for each in inspect(o.caller(targets=o.EVERY))["imports"]] == [
        "scale(int)"
    ]
    library = inspect(
        archive("lib.a", o.caller(targets=o.EVERY), o.function(targets=o.EVERY), o.main())
    )
    assert (library["kind"], library["imports"]) == ("archive", [])
    assert library["exports"] == [{"name": "scale(int)", "symbol": "_Z5scalei", "targets": ALL}]
    assert "no device code" in run("syclink", "inspect", o.main()).stdout


@pytest.mark.quick_cases(1)
@pytest.mark.every_compiler
@pytest.mark.parametrize(
    "flags", ["-no-pie", "-fPIC -pie -fuse-ld=lld", "-shared", "--offload-compress"]
)
def test_inspect_what_the_plain_compiler_linked(flags):
    inputs = [o.main(), o.real_caller(), o.function(targets=o.EVERY)]
    plain_link(f"-fsycl-targets={o.EVERY}", *flags.split(), *inputs)
    run(o.llvm_tool("llvm-objcopy"), "--strip-all", "app")
    assert kernels_of("app") == {"Call": ALL}
    assert all(image["bytes"] > 100 for image in inspect("app")["images"])


def test_inspect_what_the_new_driver_linked():
    plain_link("--offload-new-driver", o.main(), o.first(JIT, "--offload-new-driver"))
    assert kernels_of("app") == {"A": [JIT]}


def test_inspect_as_a_table():
    link(
        o.main(),
        o.first(o.EVERY),
        o.second(),
        options=[f"--device-targets={JIT},{NVIDIA}"],
        quiet=False,
    )
    lines = run("syclink", "inspect", "app").stdout.splitlines()
    assert lines[:2] == ["app: program, linked by Syclink", "  2 kernels, 0 exports, 0 imports"]
    assert [line.split()[:2] for line in lines[2:5]] == [
        ["target", "kernels"],
        [NVIDIA, "1"],
        [JIT, "2"],
    ]
    assert lines[5:] == ["  kernels:", "    A", "  kernels for spir64 only:", "    B"]


def test_check_passes_what_syclink_linked():
    link(
        o.main(),
        o.caller(targets=o.EVERY),
        *shared("scale", o.function(targets=o.EVERY), o.second(o.EVERY)),
    )
    assert (
        check(
            "--strict",
            "--device-targets",
            "--sm_80,sm_90,pvc,gfx90a",
            "app",
            "libscale.so",
            status=0,
        )
        == []
    )
    assert check(".", status=0) == []
    assert check("--device-targets=sm_70", "app", status=1) == ["target-not-covered"]


def test_check_finds_a_lost_kernel():
    inputs = [o.main(), o.real_caller(), o.function()]
    run("g++", *inputs, f"-L{o.prefix_of()}/lib", "-lsycl", "-o", "app")
    run("strip", "app")
    result = run("syclink", "check", "app", status=1)
    assert "error[kernel-without-image]" in result.stderr
    assert "kernels    Call" in result.stderr
    assert check("--allow=kernel-without-image:app", "app", status=0) == ["kernel-without-image"]

    (result,) = json.loads(run("syclink", "check", "--format=sarif", "app", status=1).stdout)[
        "runs"
    ][0]["results"]
    assert (result["ruleId"], result["level"]) == ("kernel-without-image", "error")
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "app"

    run("objcopy", "--remove-section=.tgtsym", "app")
    assert check("app", status=0) == ["not-checked"]
    assert check("--strict", "app", status=1) == ["not-checked"]


def test_check_finds_a_stale_copy():
    link(o.main(), o.caller(), *shared("scale", o.function()), options=["--device-targets", JIT])
    shared("scale", o.function(body="5*x"))
    assert (
        "the copy of scale(int) in app is stale" in run("syclink", "check", "app", status=1).stderr
    )
    Path("apart").mkdir()
    shutil.move("app", "apart")
    assert check("apart/app", status=0) == ["not-checked"]
    assert check("apart/app", "libscale.so", status=1) == ["stale-copy"]


@pytest.mark.full
def test_check_finds_an_import_with_no_provider():
    options = ["--device-targets", JIT, "--shared-linking=runtime"]
    link(o.main(), o.caller(), *shared("scale", o.function(), options=options), options=options)
    assert check("app", status=0) == []
    shared("scale", o.function())
    assert check("app", status=1) == ["unresolved-import"]


@pytest.mark.full
def test_check_wheel_whose_names_lead_outside(tmp_path, monkeypatch):
    link(
        "-shared",
        o.caller(),
        *shared("scale", o.function()),
        output="ext.so",
        options=["--device-targets", JIT],
    )
    shared("scale", o.function(body="5*x"))
    (tmp_path / "deep/tmp").mkdir(parents=True)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "deep/tmp"))
    with zipfile.ZipFile("p-1-py3-none-any.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("../../../ext.so", Path("ext.so").read_bytes())
        wheel.writestr(f"{tmp_path}/deep/libscale.so", Path("libscale.so").read_bytes())
    assert check("p-1-py3-none-any.whl", status=1) == ["stale-copy"]
    assert [path.name for path in (tmp_path / "deep").rglob("*")] == ["tmp"]


def test_check_cannot_pass_on_nothing():
    Path("empty").mkdir()
    assert "no binaries" in run("syclink", "check", "empty", status=1).stderr
    assert check("--device-targets=spir64", shutil.which("g++"), status=1) == ["target-not-covered"]
    Path("notes.txt").write_text("PK, but no wheel")
    assert "not a readable wheel" in run("syclink", "check", "notes.txt", status=1).stderr
    assert "No such file" in run("syclink", "check", "absent", status=1).stderr


@pytest.mark.every_compiler
def test_doctor():
    report = json.loads(run("syclink", "doctor", "--json").stdout)
    assert report["compiler"]["tested"]
    found = {backend["targets"]: backend["found"] for backend in report["backends"]}
    assert found.pop("intel_gpu_*") == bool(shutil.which("ocloc"))
    assert all(found.values())
    assert [device["dynamic_link"] for device in report["devices"] if "opencl" in device["id"]][
        :1
    ] == [False]


@pytest.mark.full
def test_doctor_says_how_to_get_a_missing_backend():
    text = run("syclink", "doctor", env={"ROCM_PATH": os.getcwd()}).stdout
    assert "amd_gpu_*      missing" in text
    assert "install rocm-device-libs" in text
