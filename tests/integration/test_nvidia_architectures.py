"""One image, with one fat binary, for all of a kernel's NVIDIA architectures."""

import io
import os
import re
import shutil
import struct
from functools import partial
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from support import objects as o
from support.commands import archive, inspect, kernels_of, link, plan, run
from support.cuda import EACH_RELEASE, RELEASES, cuda_path
from syclink.cache.store import Cache
from syclink.driver.device_flags import sort_flags
from syclink.driver.line import group
from syclink.formats import elf
from syclink.formats.files import View
from syclink.formats.images import fatbin
from syclink.formats.images.table import read_images
from syclink.formats.objects import bundles
from syclink.toolchain.link.device_linker import DeviceLinker
from syclink.toolchain.link.pipeline import UnitKind, pipeline_for
from syclink.toolchain.probe.compiler import Compiler

UNKNOWN_STEPS = "-fno-sycl-rdc"


def compiled(arch, source="architectures.cpp", *flags, **macros):
    choice = ["-Xsycl-target-backend", f"--offload-arch={arch}"]
    return o.built_once(
        f"{arch}.o",
        source,
        [
            *("-c", "-fsycl", "-fsycl-targets=nvptx64-nvidia-cuda", *choice, *flags),
            f"--cuda-path={cuda_path('12.9' if arch == 'sm_100' else '12.6')}",
            *(f"-D{name}={value}" for name, value in macros.items()),
        ],
    )


def together(files, *flags, launcher=(), split="auto"):
    """Link the objects' device code. Return the object, its messages and whether all merged."""
    parts = []
    for file in files:
        (bundle,) = bundles.read_object(View.of_file(str(file))).bundles
        parts.append((UnitKind(bundle.target, split), bundle.code.read()))
    compiler = Compiler(shutil.which("icpx"), Cache())
    linker = DeviceLinker(
        compiler, partial(pipeline_for, compiler, sort_flags(group(flags), (), []), False)
    )
    folder = os.path.abspath(f"work{len(os.listdir())}")
    os.mkdir(folder)
    content, messages = linker.link_together(parts, launcher, folder, "failed")
    images = [image for image in images_in(content) if image.kernels]
    return content, messages, all(len(image.targets) == len(files) for image in images)


def images_in(content):
    return read_images(elf.Elf(View.of_bytes(content, "object")))


def architectures_of(content, kernel):
    """Those of each image that has the kernel, in the order of registration."""
    images = (i for i in images_in(content) if any(kernel in name for name in i.kernels))
    return [[target.arch for target in image.targets] for image in images]


def members_with(content, kernel, kind):
    (image,) = (i for i in images_in(content) if any(kernel in name for name in i.kernels))
    members = fatbin.members(View.of_bytes(image.content(), "image"))
    return {member.arch: member.content() for member in members if member.kind == kind}


def parameter_sizes(cubin, kernel):
    """By the records from which the CUDA driver lays out a launch's arguments."""
    sections = ELFFile(io.BytesIO(cubin)).iter_sections()
    (info,) = (s.data() for s in sections if re.fullmatch(rf"\.nv\.info\.\w*{kernel}", s.name))
    records = re.findall(rb"\x04\x17\x0c\x00(.{12})", info, re.DOTALL)
    fields = (struct.unpack("<IHHI", record) for record in records)
    return [size for _, size in sorted((place, bits >> 18) for _, place, _, bits in fields)]


@pytest.mark.parametrize("release", EACH_RELEASE)
def test_every_toolkit_links_one_image_in_silence(release):
    archs = ["sm_80", "sm_90", "sm_90a" if release == RELEASES[0] else "sm_100"]
    files = [compiled(arch) for arch in reversed(archs)]
    content, messages, is_whole = together(files, f"--cuda-path={cuda_path(release)}")
    assert (messages, is_whole) == ("", True)
    assert architectures_of(content, "Same") == [archs]
    assert list(members_with(content, "Same", fatbin.CUBIN)) == archs
    for arch, ptx in members_with(content, "Same", fatbin.PTX).items():
        assert f", {arch[3:].rstrip('a')}0;".encode() in ptx  # each has its own helper()


@pytest.mark.full
@pytest.mark.parametrize("release", RELEASES[1:])
@pytest.mark.parametrize("flags", [[], [UNKNOWN_STEPS]], ids=["steps", "driver"])
def test_one_architecture_with_newer_toolkits(release, flags):
    link(f"--cuda-path={cuda_path(release)}", *flags, o.main(), o.first(o.NVIDIA))
    assert architectures_of(Path("app").read_bytes(), "_ZTS1A") == [["sm_80"]]


@pytest.mark.every_compiler
def test_arguments_that_only_one_architecture_uses():
    files = [compiled(arch, ARGUMENTS=1) for arch in ("sm_80", "sm_90")]
    alone = [together([file])[0] for file in files]
    cubins = [c for each in alone for c in members_with(each, "Arguments", fatbin.CUBIN).values()]
    assert [parameter_sizes(cubin, "Arguments") for cubin in cubins] == [[8, 1, 4], [8, 8, 4]]

    content, _, is_whole = together(files)
    assert is_whole
    cubins = members_with(content, "Arguments", fatbin.CUBIN).values()
    assert [parameter_sizes(cubin, "Arguments") for cubin in cubins] == [[8, 1, 8, 4]] * 2
    # The runtime is told of five arguments, and to leave out only the third.
    masks = [bytes([5, *bytes(7), mask]) for mask in (0b00100, 0b01100, 0b00110)]
    assert [mask in content for mask in masks] == [True, False, False]
    assert masks[1] in alone[0]
    assert together(files, launcher=["env"])[0] == content


@pytest.mark.full
def test_kernels_from_the_real_headers():
    """They have accessors, a specialization constant, and twins for launches with an offset."""
    files = [compiled(arch, "nvidia_features.cpp") for arch in ("sm_80", "sm_90")]
    content, messages, is_whole = together(files)
    assert (messages, is_whole) == ("", True)
    assert architectures_of(content, "Blur") == [["sm_80", "sm_90"]]
    for kernel in ("Blur", "Blur_with_offset"):
        old, new = members_with(content, "Blur", fatbin.CUBIN).values()
        assert parameter_sizes(old, kernel) == parameter_sizes(new, kernel) != []
    assert b"_unused_" in members_with(content, "Blur", fatbin.PTX)["sm_80"]


def test_where_properties_differ_the_oldest_is_last():
    files = [compiled(arch, PROPERTIES=1) for arch in ("sm_80", "sm_90")]
    content, _, is_whole = together(files, split="per_kernel")
    assert not is_whole
    assert architectures_of(content, "Sized") == [["sm_90"], ["sm_80"]]
    assert architectures_of(content, "Same") == [["sm_80", "sm_90"]]


def test_where_kernels_differ_none_is_lost():
    content, _, is_whole = together([compiled("sm_80"), compiled("sm_90", KERNELS=1)])
    assert not is_whole
    assert architectures_of(content, "Same") == [["sm_90"], ["sm_80"]]
    assert architectures_of(content, "OnlyNew") == [["sm_90"]]


def test_through_the_driver_the_oldest_is_registered_last():
    content, _, is_whole = together([compiled("sm_80"), compiled("sm_90")], UNKNOWN_STEPS)
    assert not is_whole
    assert architectures_of(content, "Same") == [["sm_90"], ["sm_80"]]
    # Each part registers itself from a constructor, so their order counts, not the table's.
    Path("unit.o").write_bytes(content)
    run("g++", "unit.o", o.SOURCES / "registrations.cpp", "-o", "app")
    sizes = [str(image.stored.size) for image in images_in(content)]
    assert run("./app").stdout.split() == sizes != sizes[::-1]


BOTH = "nvidia_gpu_sm_80,nvidia_gpu_sm_90"


def test_a_link_has_each_kernel_in_one_image():
    inputs = [o.main(), o.first(BOTH), o.second(o.NVIDIA), "-u", "third"]
    inputs.append(archive("lib.a", o.first(BOTH, ENTRY="third", KERNEL="C")))
    link(*inputs, options=["--strict", "--allow=missing-target"])
    content = Path("app").read_bytes()
    assert [architectures_of(content, f"_ZTS1{name}") for name in "ABC"] == [
        [["sm_80", "sm_90"]],
        [["sm_80"]],
        [["sm_80", "sm_90"]],
    ]
    assert kernels_of("app")["A"] == inspect("app")["targets"] == BOTH.split(",")
    assert all(unit["cached"] for unit in plan(*inputs)["units"])
    run("syclink", "check", "--strict", "--device-targets", BOTH, "app")


def test_a_prelinked_archive_has_each_kernel_in_one_image():
    run("syclink", "prelink", archive("plain.a", o.first(BOTH)), "-o", "lib.a")
    link(o.main(), "lib.a")
    assert architectures_of(Path("app").read_bytes(), "_ZTS1A") == [["sm_80", "sm_90"]]


def test_a_link_warns_of_images_that_it_cannot_merge():
    kernels = o.compiled("architectures.cpp", BOTH, PROPERTIES=1)
    for _ in range(2):
        assert "warning[unmerged-images]" in link("-shared", kernels, quiet=False).stderr
    assert architectures_of(Path("app").read_bytes(), "Sized") == [["sm_90"], ["sm_80"]]
    assert "warning[unmerged-images]" in run("syclink", "check", "app").stderr


def test_check_reports_the_plain_compilers_rival_images():
    run(
        "icpx",
        "-fsycl",
        f"-fsycl-targets={BOTH}",
        *o.sdk_flags(),
        o.main(),
        o.first(BOTH),
        "-o",
        "app",
    )
    assert architectures_of(Path("app").read_bytes(), "_ZTS1A") == [["sm_80"], ["sm_90"]]
    assert (
        "error[rival-images]: app has images for nvidia_gpu_sm_80, but those GPUs get the ones "
        "for nvidia_gpu_sm_90"
    ) in run("syclink", "check", "app", status=1).stderr
