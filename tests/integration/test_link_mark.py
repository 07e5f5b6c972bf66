"""Who linked a file, as inspect says it and check --require-syclink enforces it."""

import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import ROOT, archive, inspect, link, output_of, run, shared
from support.objects import JIT

STORED = ROOT / "tests/stored"


def runtime_folder():
    return f"-Wl,-rpath-link,{o.prefix_of()}/lib"


def linked_by(file):
    """What inspect says. `check` must agree."""
    who = inspect(file)["linked_by"]
    fails = who in ("mixed", "other")
    said = run("syclink", "check", "--require-syclink", file, status=int(fails)).stderr
    assert ("error[not-linked-by-syclink]" in said) == fails
    return who


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_mark_survives_the_linker_and_strip(linker):
    flags = [*([f"-B{o.llvm_tool('')}"] if linker == "lld" else []), f"-fuse-ld={linker}"]
    link(*flags, "-Wl,--gc-sections", o.main(), o.first(JIT), o.second(), driver="g++")
    run("strip", "--strip-all", "app")
    run(o.llvm_tool("llvm-objcopy"), "--strip-all", "app")
    assert linked_by("app") == "syclink"
    assert output_of() == "11 22"


@pytest.mark.full
def test_every_image_of_every_target_counts():
    link("--offload-compress", o.main(), o.first(o.EVERY), o.second(o.EVERY))
    assert linked_by("app") == "syclink"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("flag", ["-fno-sycl-rdc", "--offload-new-driver"])
def test_other_kinds_of_object(flag):
    link(flag, o.main(), o.first(o.CPU, flag))
    assert linked_by("app") == "syclink"


def test_plain_link_is_not_marked_by_its_libraries():
    library = [*shared("second", o.second()), runtime_folder()]
    run("icpx", "-fsycl", o.main(), o.first(JIT), *library, "-o", "app")
    assert linked_by("app") == "other"
    assert linked_by("libsecond.so") == "syclink"
    run("syclink", "check", "app")
    run("syclink", "check", "--require-syclink", "--allow=not-linked-by-syclink:app", ".")


def test_files_without_images_pass():
    assert linked_by(shutil.which("ls")) is None
    assert linked_by(o.first(JIT)) is None


@pytest.mark.full
def test_prelinked_archive_vouches_only_for_its_own_images():
    scale = shared("scale", o.function(targets=JIT))
    archive("libcall.a", o.caller("scale", JIT))
    run("syclink", "prelink", "libcall.a", "-o", "libpre.a", "--", "libscale.so")
    assert linked_by("libpre.a") == "syclink"
    inputs = [o.main(), "libpre.a", *scale, runtime_folder()]
    run("g++", *inputs, f"-L{o.prefix_of()}/lib", "-lsycl", "-o", "host")
    assert linked_by("host") == "syclink"
    run("icpx", "-fsycl", o.second(), *inputs, "-o", "plain")
    assert linked_by("plain") == "mixed"
    link(o.second(), *inputs)
    assert linked_by("app") == "syclink"


def test_images_that_the_compiler_linked_beforehand_are_not_ours():
    run("icpx", "-fsycl", "-fsycl-link", "-fPIC", o.second(), "-o", "images.o")
    link(o.main(), o.first(JIT), "images.o")
    assert linked_by("app") == "mixed"


def test_files_of_the_first_release():
    assert linked_by(STORED / "package-1/lib/libscale.so") == "syclink"
    assert linked_by(STORED / "prelinked-1.a") == "syclink"
    # Its programs are today's without the mark.
    link(
        o.main(), o.caller("scale", JIT), *shared("scale", o.function(targets=JIT)), output="copier"
    )
    link(o.main(), o.first(JIT))
    for program in ("copier", "app"):
        run("objcopy", "--rename-section=.syclink.linked=.unknown", program)
    assert (linked_by("copier"), linked_by("app")) == ("syclink", "other")


def test_stored_mark():
    assert linked_by(STORED / "mark-1.so") == "syclink"


def test_later_mark_gets_a_clear_message():
    Path("mark").write_bytes(b"\x63" + bytes(7))
    run("objcopy", "--update-section=.syclink.linked=mark", STORED / "mark-1.so", "later.so")
    assert "upgrade Syclink" in run("syclink", "inspect", "later.so", status=1).stderr
