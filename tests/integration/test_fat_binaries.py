"""Fat binaries from each toolkit's own tools, and the records of linked images."""

import random
import re
from pathlib import Path

import pytest
from support import objects as o
from support.commands import output_of, run
from support.cuda import EACH_RELEASE, cuda_path
from support.fuzzing import ROUNDS, damage
from syclink.errors import InputError
from syclink.formats.elf import Elf
from syclink.formats.files import View
from syclink.formats.images import fatbin
from syclink.formats.images.symbols import read_code
from syclink.formats.images.table import read_images

PTX = """.version {version}
.target sm_{arch}
.address_size 64
.extern .func free(.param .b64 block);
.visible .entry kernel(.param .b64 given) {{
.reg .b64 address;
.param .b64 block;
ld.param.b64 address, [given];
st.param.b64 [block], address;
call free, (block);
ret;
}}
"""
COMPRESSIONS = ("--compress=false", "--compress-mode=speed", "--compress-mode=size")


def fat_binary(release, archs, *options):
    tools = cuda_path(release) / "bin"
    members = []
    for arch in archs:
        version = "8.8" if arch.startswith("1") else "8.0"
        Path(f"{arch}.ptx").write_text(PTX.format(version=version, arch=arch))
        run(tools / "ptxas", f"-arch=sm_{arch}", f"{arch}.ptx", "-o", f"{arch}.elf")
        members += [f"--image3=kind={kind},sm={arch},file={arch}.{kind}" for kind in ("ptx", "elf")]
    run(tools / "fatbinary", "-64", "--create", "code.fatbin", *options, *members)
    return Path("code.fatbin").read_bytes()


def wrap(name, *images, pic="-fPIC", kind="sycl"):
    """An object that registers these images, from the compiler's own tool."""
    wrapper = [o.llvm_tool("clang-offload-wrapper"), "-host=x86_64-unknown-linux-gnu"]
    for index, image in enumerate(images):
        Path(f"{index}.image").write_bytes(image)
        wrapper += [f"-kind={kind}", "-target=nvptx64", f"{index}.image"]
    run(*wrapper, f"-o={name}.bc")
    run("icpx", "-w", pic, "-c", f"{name}.bc", "-o", f"{name}.o")
    return f"{name}.o"


def images_in(content):
    return read_images(Elf(View.of_bytes(content, "input")))


@pytest.mark.parametrize("compression", COMPRESSIONS)
@pytest.mark.parametrize("release", EACH_RELEASE)
def test_members_are_what_went_in(release, compression):
    archs = ["90a", "80"] if release == "12.6" else ["100f", "90a", "80", "120"]
    options = [compression] if compression == COMPRESSIONS[0] else [compression, "--compress-all"]
    view = View.of_bytes(fat_binary(release, archs, *options), "input")
    members = {(each.arch, each.kind): each.content() for each in fatbin.members(view)}
    assert len(members) == 2 * len(archs)
    for arch in archs:
        assert members[f"sm_{arch}", fatbin.CUBIN] == Path(f"{arch}.elf").read_bytes()
        text = members[f"sm_{arch}", fatbin.PTX].decode()  # fatbinary tidies it
        assert text.split()[-20:] == Path(f"{arch}.ptx").read_text().split()[-20:]
        assert f".target sm_{arch}\n" in text
    assert read_code(view).undefined == {"free"}


@pytest.mark.full
def test_an_image_lists_every_architecture_oldest_first():
    content = fat_binary("13.2", ["100f", "120", "90a", "80", "90"])
    (image,) = images_in(Path(wrap("wrapped", content)).read_bytes())
    archs = ["sm_80", "sm_90", "sm_90a", "sm_100f", "sm_120"]
    assert [target.arch for target in image.targets] == archs
    assert str(image.target) == o.NVIDIA


@pytest.mark.full
@pytest.mark.parametrize("compression", COMPRESSIONS[1:])
def test_damaged_fat_binaries(compression):
    content = fat_binary("12.9", ["80"], compression, "--compress-all")
    generator = random.Random(2)
    refused = 0
    for _ in range(ROUNDS):
        view = View.of_bytes(bytes(damage(content, generator)), "input")
        try:
            read_code(view)
            for member in fatbin.members(view):
                member.content()
        except InputError as error:
            assert str(error).startswith("input")
            refused += 1
    assert 0 < refused < ROUNDS


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_images_come_in_their_order_of_registration(linker):
    # Without -fPIC the records go to another section, which lies earlier in the file.
    objects = [
        wrap("b", *map(bytes, (30, 10, 50))),
        wrap("a", *map(bytes, (40, 20)), pic="-fno-pic"),
    ]
    program = o.compiled("registrations.cpp", None)
    run("icpx", f"-fuse-ld={linker}", "-no-pie", program, *objects, "-o", "app")
    sizes = [image.stored.size for image in images_in(Path("app").read_bytes())]
    assert sizes == list(map(int, output_of().split())) == [30, 10, 50, 40, 20]


def test_a_record_of_an_unknown_version_is_an_error():
    content = Path(wrap("wrapped", b"image")).read_bytes()
    assert len(images_in(content)) == 1
    newer, count = re.subn(rb"\x02\0\x04\0\0\0\0\0", b"\x09\0\x04\0\0\0\0\0", content)
    assert count == 1
    with pytest.raises(InputError, match=r"^input: .* unknown version"):
        images_in(newer)


def test_an_openmp_image_is_passed_over():
    view = View.of_file(wrap("wrapped", b"image", kind="openmp"))
    assert Elf(view).named(".tgtimg")
    assert read_images(Elf(view)) == []
