"""What plain icpx leaves undefined in images, and which of that is supplied."""

import random
from pathlib import Path

import pytest
from support import objects as o
from support.commands import run
from support.fuzzing import ROUNDS, damage
from syclink.errors import InputError
from syclink.formats.elf import Elf
from syclink.formats.files import View
from syclink.formats.images.symbols import image_symbols, read_code
from syclink.formats.images.table import read_images
from syclink.targets.parse import parse_target
from syclink.toolchain.libraries.supplied import is_supplied, may_be_supplied

PVC, SEVERAL = "intel_gpu_pvc", "spir64_gen"
COPY = "*(int*)__memcpy_chk(cell+8,cell,x,cell[1])"


def plain_images(source, target, *flags, **macros):
    if target in (PVC, SEVERAL):
        o.needs_ocloc()
    code = o.compiled(source, target, *flags, **macros)
    options = ["-Xs", "-device tgllp,pvc"] if target == SEVERAL else []
    command = ["icpx", "-shared", "-fsycl", f"-fsycl-targets={target}", *o.sdk_flags(), *options]
    run(*command, *flags, code, "-o", "plain.so")
    return read_images(Elf(View.of_bytes(Path("plain.so").read_bytes(), "plain.so")))


def quick_image(target, result, *flags):
    images = plain_images("quick_kernel.cpp", target, *flags, RESULT=result)
    (image,) = (image for image in images if image.kernels)
    return image


def undefined_symbols(image):
    return image_symbols(image).undefined


def missing(image):
    return {name for name in undefined_symbols(image) if not is_supplied(name, image.target)}


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize("target", [o.JIT, PVC, SEVERAL])
def test_missing_functions_are_found(target):
    image = quick_image(target, f"scale(x)+__helper(x)+{COPY}")
    assert missing(image) == {"_Z5scalei", "__helper", "__memcpy_chk"}


@pytest.mark.full
def test_compressed_image():
    image = quick_image(PVC, "__helper(x)", "--offload-compress")
    assert image.compressed
    assert missing(image) == {"__helper"}


def test_the_cpu_takes_a_fortified_copy_from_the_c_library():
    image = quick_image(o.CPU, COPY)
    assert undefined_symbols(image) == {"__memcpy_chk"}
    assert not missing(image)


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", [o.CPU, o.NVIDIA, o.AMD])
def test_other_backends_refuse_a_missing_function_themselves(target):
    """`is_supplied` counts on this for the CPU."""
    code = o.compiled("quick_kernel.cpp", target, RESULT="__helper(x)")
    command = ["icpx", "-shared", "-fsycl", f"-fsycl-targets={target}", *o.sdk_flags(), code]
    result = run(*command, "-o", "plain.so", status="failure")
    assert "__helper" in result.stdout + result.stderr


def test_weak_references_do_not_count():
    image = quick_image(o.AMD, "optional(x)")
    assert b"optional\0" in image.content()
    assert undefined_symbols(image) == set()


@pytest.mark.full
def test_opencl_builtins_declared_by_hand():
    result = "get_local_id(0)+sub_group_reduce_add(x)"
    image = quick_image(o.JIT, result)
    names = undefined_symbols(image)
    assert names == {"_Z12get_local_idj", "_Z20sub_group_reduce_addi"}
    assert not missing(image)
    assert all(may_be_supplied(name, image.target) for name in names)
    assert not any(may_be_supplied(name, parse_target(o.NVIDIA)) for name in names)
    assert not names & undefined_symbols(quick_image(PVC, result))  # the backend does have them


@pytest.mark.parametrize("name", ["_Z5scalei", "_Z3dotff", "_Z10get_numberv", "_ZN2ns7barrierEj"])
def test_ordinary_names_are_not_builtins(name):
    assert not may_be_supplied(name, parse_target(o.JIT))
    assert not is_supplied(name, parse_target(o.JIT))


@pytest.mark.full
@pytest.mark.parametrize(
    ("target", "flags", "one_of_them"),
    [
        (o.JIT, [], "__spirv_BuiltInGlobalInvocationId"),
        (o.CPU, ["-O0"], "__opencl_printf"),  # opencl-aot crashes on the optimized kernel
        (PVC, [], "__INTEL_PATCH_CROSS_THREAD_OFFSET_OFF_R0"),
        (o.NVIDIA, [], "vprintf"),
    ],
)
def test_a_correct_program_misses_nothing(target, flags, one_of_them):
    images = plain_images("builtins.cpp", target, *flags)
    assert any(one_of_them in undefined_symbols(image) for image in images)
    assert not any(map(missing, images))


def test_an_unknown_format_does_not_say():
    assert read_code(View.of_bytes(b"a later format", "input")).defined is None


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", [o.JIT, o.CPU, SEVERAL, o.NVIDIA, o.AMD])
def test_damaged_images(target):
    content = quick_image(target, COPY if target in (o.JIT, o.CPU, SEVERAL) else "x").content()
    assert_survives_damage(content)


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", [o.JIT, o.CPU, PVC, SEVERAL, o.NVIDIA, o.AMD])
def test_no_part_of_an_image_passes_for_the_whole(target):
    image = quick_image(target, "x")
    content = image.content()
    assert set(image.kernels) <= image_symbols(image).defined
    # A backend's output may end in padding, and an archive in the SPIR-V that it came from.
    end = content.rfind(b"generic_ir") if target == SEVERAL else len(content.rstrip(b"\0"))
    for size in {0, 32, end // 2, end - 1, *random.Random(1).sample(range(32, end), 150)}:
        with pytest.raises(InputError):
            image_symbols(image._replace(stored=View.of_bytes(content[:size], "input")))


def test_patch_tokens_of_an_old_ocloc():
    """The sample is ocloc 22.43's output for tgllp, for scale(x)+__helper(x)."""
    content = (o.SOURCES / "patch_tokens.bin").read_bytes()
    assert read_code(View.of_bytes(content, "input")).undefined == {"_Z5scalei", "__helper"}
    assert_survives_damage(content)


def assert_survives_damage(content):
    generator = random.Random(1)
    refused = 0
    for _ in range(ROUNDS):
        try:
            read_code(View.of_bytes(bytes(damage(content, generator)), "input"))
        except InputError as error:
            assert str(error).startswith("input")
            refused += 1
    assert 0 < refused < ROUNDS
