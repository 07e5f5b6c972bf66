"""The runtime links the images that have virtual functions, whichever files they come from."""

import os
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, link, output_of, run, shared
from support.objects import CPU, JIT
from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.images.table import read_images, read_property_values

pytestmark = pytest.mark.every_compiler


def part(number, targets=JIT):
    o.needs((2025, 1))
    return o.compiled("virtuals.cpp", targets, PART=number)


def as_object(_flag):
    return [part(1)]


def as_shared_library(flag):
    return shared("shapes", part(1), flag)


def as_prelinked_archive(flag):
    run("syclink", "prelink", archive("lib.a", part(1)), "-o", "pre.a", "--", "-fsycl", flag)
    return ["pre.a"]


def as_separate_link(flag):
    run("syclink", "link", "--", "icpx", "-fsycl", "-fsycl-link", flag, part(1), "-o", "images.o")
    return [part(1), "images.o"]


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize("split", ["auto", "per_source"])
@pytest.mark.parametrize(
    "library", [as_shared_library, as_prelinked_archive, as_object, as_separate_link]
)
def test_virtual_functions_of_another_file(library, split):
    """One is inline. The other is not, and so the class's table is a strong definition."""
    flag = f"-fsycl-device-code-split={split}"
    link(o.main(), part(2), *library(flag), flag, options=["--strict"])
    assert output_of() == "4 4"
    run("syclink", "check", "--strict", "app")
    require_working_assertions()


def require_working_assertions():
    for kernel in ("MAKE", "ASK"):  # the runtime has linked the two kernels' images
        assert "Assertion" in run("./app", env={f"FAIL_TO_{kernel}": 1}, status=-6).stderr


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "flags", "options"),
    [("plain", ["-fno-sycl-rdc"], []), ("a|b", [], ["--launcher=env"])],
)
def test_assertions_in_units_that_the_driver_links(name, flags, options):
    os.mkdir(name)
    os.chdir(name)
    library = shared("shapes", part(1), *flags, options=options)
    link(o.main(), part(2), *library, *flags, options=options, quiet=False)
    assert output_of() == "4 4"
    require_working_assertions()


@pytest.mark.full
def test_function_that_a_prelinked_image_and_the_programs_both_call_through_a_pointer():
    inputs = [o.main(), part(2)]
    member = o.compiled("virtuals.cpp", JIT, "-Xclang", "-fsycl-allow-func-ptr", PART=1, POINTER=1)
    run("syclink", "prelink", archive("lib.a", member), "-o", "pre.a")
    link(*inputs, "pre.a", options=["--strict"])
    assert output_of() == "4 4"


@pytest.mark.full
def test_runtime_is_not_asked_to_link_machine_code():
    """Each file has SPIR-V and machine code, whose sets would all have one name."""
    targets = f"{CPU},{JIT}"
    flag = f"-fsycl-targets={targets}"
    library = shared("shapes", part(1, targets), flag)
    link(o.main(), part(2, targets), *library, flag, options=["--strict"])
    assert output_of() == "4 4"


def test_a_nul_follows_the_name_of_each_images_set():
    """Without one the runtime reads on into other data, and works only if that is padding."""
    link(o.main(), part(1), part(2), "-fsycl-device-code-split=per_source")
    file = elf.Elf(View.of_file("app"))
    names = [value for _, value in read_property_values(file).values() if value.endswith(b"_ZTSv")]
    assert len(names) == len(read_images(file)) > 1
    assert Path("app").read_bytes().count(names[0] + b"\0") >= len(names)
    assert output_of() == "4 4"


def test_kernel_that_the_compiler_splits_from_its_virtual_functions():
    inputs = [o.main(), part(1), part(2), "-fsycl-device-code-split=per_kernel"]
    message = link(*inputs, status=1).stderr
    assert "the virtual function Shape::corners() is missing" in message
    assert "-fsycl-device-code-split=off" in message
    link(*inputs, options=["--allow", "undefined-device-symbol"], quiet=False)
    assert "Symbols not found" in run("./app", status=-6).stderr
    run("syclink", "check", "app", status=1)


def with_common_kernel(number):
    o.needs((2025, 1))
    return o.compiled("virtuals.cpp", JIT, PART=number, COMMON=1)


@pytest.mark.full
def test_other_source_of_a_library_and_of_its_consumer_has_a_common_kernel():
    kernel = "inline int twin() { return on_device<Twin>(1, [](int x) { return x; }); }"
    common = o.from_text("common", f"class Twin;\n{kernel}\nauto *keep [[gnu::weak]] = twin;")
    link(o.main(), part(2), common, *shared("shapes", part(1), common))
    assert output_of() == "4 4"


@pytest.mark.full
def test_virtual_functions_beside_rand():
    link(o.main(), part(2), with_common_kernel(1), "-fsycl-device-code-split=per_source")
    assert output_of() == "4 4"


@pytest.mark.full
def test_kernel_in_two_images_that_the_runtime_links_stops_the_link():
    inputs = [o.main(), with_common_kernel(2), *shared("shapes", with_common_kernel(1))]
    assert "two images with virtual functions" in link(*inputs, status=1).stderr
    link(*inputs, options=["--allow=duplicate-device-symbol"])
    run("./app", status="failure")
    message = run("syclink", "check", "app", "libshapes.so", status=1).stderr
    assert "error[duplicate-device-symbol]" in message
