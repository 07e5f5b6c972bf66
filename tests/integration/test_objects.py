"""Objects as they come."""

import pytest
from support import objects as o
from support.commands import (
    archive,
    inspect,
    kernels_of,
    link,
    output_of,
    plan,
    run,
    shared,
)
from support.objects import CPU, JIT, NVIDIA

pytestmark = pytest.mark.every_compiler


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize(
    "flags",
    [
        "--offload-new-driver",
        "-fsycl-device-obj=spirv",
        "-g -O0",
        "--offload-compress",
        "-fno-sycl-rdc",
        "-flto -ffat-lto-objects",
    ],
)
def test_kinds_of_object_mix_in_an_archive(flags):
    if "new-driver" in flags or "fat-lto" in flags:
        o.needs((2025, 1) if "new-driver" in flags else (2025, 3))
    link(o.main(), archive("lib.a", o.first(JIT, *flags.split())), o.second())
    assert output_of() == "11 22"


@pytest.mark.full
@pytest.mark.parametrize("flag", ["--offload-new-driver", "-fsycl-device-obj=spirv"])
def test_callee_of_another_kind(flag):
    o.needs((2025, 1))
    callee = o.function("scale", "3*x", JIT, flag)
    for inputs in ([archive("lib.a", callee)], shared("scale", callee)):
        link("-fsycl", flag, o.main(), o.caller(), *inputs, options=["--device-targets", JIT])
        assert output_of() == "42"


def test_new_driver_labels_are_not_trusted():
    o.needs((2025, 1))
    link(o.main(), o.first(f"{JIT},{NVIDIA}", "--offload-new-driver"))
    assert kernels_of("app") == {"A": [NVIDIA, JIT]}


def test_no_rdc_at_the_link_too():
    link("-fsycl", "-fno-sycl-rdc", o.main(), o.first(JIT, "-fno-sycl-rdc"))
    assert output_of() == "11"


@pytest.mark.full
def test_esimd_beside_ordinary_kernels():
    link(o.main(), o.first(JIT), o.compiled("esimd.cpp"))
    assert kernels_of("app") == {"A": [JIT], "second::Explicit": [JIT]}


@pytest.mark.full
def test_sanitized_program_is_one_unit():
    o.needs((2025, 1))
    flags = ["-Xarch_device", "-fsanitize=address"]
    kernels = [each(JIT, *flags, SYCL_HEADERS=1) for each in (o.first, o.second)]
    inputs = [*flags, o.main(), *kernels]
    document = plan(*inputs)
    assert len(document["units"]) == 1
    assert document["notes"] == ["spir64 is one unit: it uses a device sanitizer"]
    link(*inputs)
    result = run("./app")
    assert "DeviceSanitizer" in result.stderr
    assert result.stdout.strip() == "11 22"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("extra", [[], ["--offload-compress"]])
def test_lto_object_links_with_its_flag(extra):
    link("-flto", "-fuse-ld=lld", o.main(), o.first(JIT, "-flto", *extra))
    assert output_of() == "11"


def test_lto_object_is_otherwise_a_finding():
    lto = o.first(JIT, "-flto")
    for words in ([lto], ["-flto", archive("lib.a", lto)]):
        message = link(o.main(), *words, status=1).stderr
        assert "error[lto-object]" in message
        assert "-ffat-lto-objects" in message


def test_new_driver_lto_object_is_a_finding():
    o.needs((2025, 1))
    lto = o.first(JIT, "-flto", "--offload-new-driver")
    assert "error[lto-object]" in link("-flto", o.main(), lto, status=1).stderr


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("flags", [[], ["-fsycl-device-obj=spirv"]])
def test_result_of_a_relocatable_link(flags):
    parts = [o.first(JIT, *flags), o.second_caller(), o.function()]
    link("-r", "-nostdlib", *parts, output="both.o", driver="g++")
    link(o.main(), "both.o", options=["--device-targets", JIT])
    assert output_of() == "11 42"


def test_object_whose_device_code_was_removed():
    run("objcopy", "--remove-section=__CLANG_OFFLOAD_BUNDLE__*", o.first(), "a.o")
    assert "error[device-code-removed]: a.o" in link(o.main(), "a.o", status=1).stderr


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_huge_images_go_after_all_other_data(linker):
    link("-flink-huge-device-code", f"-fuse-ld={linker}", o.main(), o.first(CPU))
    sections = run("readelf", "-SW", "app").stdout
    assert sections.index(" .bss") < sections.index("__CLANG_OFFLOAD_BUNDLE__sycl-spir64_x86_64")
    assert output_of() == "11"
    assert inspect("app")["targets"] == [CPU]


def test_huge_images_with_a_linker_that_cannot():
    words = ["-flink-huge-device-code", "-fuse-ld=gold", o.main(), o.first(CPU)]
    assert "error[images-too-large]" in link(*words, status=1).stderr
