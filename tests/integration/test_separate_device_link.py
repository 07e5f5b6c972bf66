"""`syclink link` before an -fsycl-link step, and final links that are given its object."""

from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, inspect, link, output_of, plan, run, shared
from support.objects import CPU, JIT

STEP = ("-fsycl", "-fsycl-link")


def device_link(*inputs, **keywords):
    return link(*STEP, *inputs, output="images.o", **keywords)


def host_link(*arguments):
    folder = o.prefix_of() / "lib"
    runtime = [f"-L{folder}", "-lsycl", f"-Wl,-rpath,{folder}"]
    run("g++", o.main(), *arguments, "images.o", *runtime, "-o", "app")


def kernels_in_images():
    return sorted(name for image in inspect("app")["images"] for name in image["kernels"])


@pytest.mark.every_compiler
def test_any_host_linker_takes_the_object_whose_kernel_calls_a_library():
    library = shared("scale", o.function(targets=CPU), driver="g++")
    caller = o.caller(targets=CPU)
    device_link(caller, *library, options=["--strict"])
    for linker in ("bfd", "gold", "mold"):
        host_link(caller, *library, f"-fuse-ld={linker}")
        assert output_of() == "42"
    run("syclink", "check", "--strict", "--require-syclink", "app")
    shared("scale", o.function(body="4*x", targets=CPU), driver="g++")
    assert "__syclink_guard__Z5scalei" in run("./app", status="failure").stderr


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("maker", ["syclink", "icpx", "icpx --offload-new-driver"])
def test_final_link_holds_each_kernel_once(maker):
    objects = [o.caller(targets=JIT), o.function(targets=JIT)]
    if maker == "syclink":
        device_link(*objects)
    else:
        run(*maker.split(), *STEP, "-fPIC", *objects, "-o", "images.o")
    link(o.main(), *objects, o.second(), "images.o", options=["--strict"])
    assert output_of() == "42 22"
    assert kernels_in_images() == ["_ZTS1B", "_ZTS4Call"]


def test_library_of_two_steps_has_the_kernels_of_both_compared():
    link(*STEP, o.second(), output="earlier.o")
    device_link(o.first())
    run("g++", "-shared", o.first(), o.second(), "earlier.o", "images.o", "-o", "libboth.so")
    for rival in (o.first(VALUE=5, ENTRY="again"), o.second(VALUE=5, ENTRY="again")):
        assert "kernel-name-conflict" in link(o.main(), rival, "./libboth.so", status=1).stderr


def test_missing_function_stops_the_step_or_the_final_link():
    caller = o.device_only_caller()
    Path("images.o").write_text("an older output")
    assert "kernel Call" in device_link(caller, status=1).stderr
    run("icpx", *STEP, "-fPIC", caller, "-o", "images.o")
    message = link(o.main(), caller, "images.o", status=1).stderr
    assert "error[undefined-device-symbol]: scale(int) has no device code" in message


def test_final_link_refuses_images_of_other_code():
    caller = o.caller(targets=JIT)
    device_link(caller, o.function(targets=JIT))
    changed = o.function(body="4*x", targets=JIT)
    assert "prelinked-mismatch" in link(o.main(), caller, changed, "images.o", status=1).stderr
    device_link(o.first(JIT))
    message = link(o.main(), o.first(JIT, VALUE=12), "images.o", status=1).stderr
    assert "images.o was prelinked with other code for A" in message


def test_step_takes_the_members_that_the_host_link_will():
    members = [o.caller(targets=JIT), o.function(targets=JIT), o.first(JIT, ENTRY="unused")]
    before = Path(archive("lib.a", *members)).read_bytes()
    run("syclink", "link", "--", "icpx", *STEP, o.main(), "lib.a", "-lstdc++", "-lmissing")
    assert Path("lib.a").read_bytes() == before
    Path("a.o").rename("images.o")
    host_link("lib.a")
    assert output_of() == "42"
    assert kernels_in_images() == ["_ZTS4Call"]


def test_finished_images_and_objects_without_kernels_pass_through_the_step():
    finished = o.first(CPU, "-fno-sycl-rdc")
    device_link(finished, o.second(CPU))
    host_link(finished, o.second(CPU))
    assert output_of() == "11 22"
    device_link(o.main())
    assert inspect("images.o")["images"] == []


def test_step_has_a_plan():
    (unit,) = plan(*STEP, o.first(JIT))["units"]
    assert [kernel["name"] for kernel in unit["kernels"]] == ["A"]
    assert not Path("app").exists()


def test_commands_that_pass_through_say_so():
    source = o.SOURCES / "quick_kernel.cpp"
    message = device_link("-DRESULT=1", "-w", source, quiet=False).stderr
    assert "warning[compiler-device-link]" in message
    assert inspect("images.o")["linked_by"] == "other"
    strict = ["syclink", "link", "--strict", "--"]
    assert "sh runs unchecked despite --strict" in run(*strict, "sh", "-c", "true").stderr
    plain = [*strict, "g++", "-shared", o.main(), "-o", "lib.so"]
    assert "SYCLINK_DISABLE is set" in run(*plain, env={"SYCLINK_DISABLE": 1}).stderr
    assert run(*strict, "ar", "qcs", "lib.a", o.main()).stderr == run(*plain).stderr == ""
