"""`syclink inspect --ir`."""

import re
import zipfile
from pathlib import Path

import pytest
from support import objects as o
from support.bitcode import sample
from support.commands import archive, link, run, shared
from support.objects import JIT, NVIDIA
from syclink.formats import elf
from syclink.formats.elf.writer import NewSection, write_object
from syclink.formats.objects import markers

SOURCE = """
SYCL_EXTERNAL int scale(int x) { return SIDE(x * 1234, -1); }
SYCL_EXTERNAL int shift(int x) { return SIDE(x + 77, -1); }
"""


def ir(text, *files, status=0):
    result = run("syclink", "inspect", "--ir", text, *files, status=status)
    return result.stderr if status else result.stdout


def headings(text):
    return re.findall(r"^; (.*), for (\S+): (.*)", text, re.M)


@pytest.mark.parametrize("text", ["scale(int)", "_Z5scale", "SC*LE"])
def test_functions_are_chosen_by_either_name_for_each_target(text):
    Path("a.o").write_bytes(o.from_text("ir", SOURCE, f"{JIT},{NVIDIA}").read_bytes())
    printed = ir(text, "a.o")
    assert sorted(headings(printed)) == [("a.o", t, "scale(int)") for t in sorted((JIT, NVIDIA))]
    assert len(re.findall(r"^define .*@_Z5scalei.*\n.*mul .*1234", printed, re.M)) == 2
    assert "shift" not in printed


def test_archive_library_and_wheel():
    archive("lib.a", o.from_text("ir", SOURCE))
    shared("ir", o.from_text("ir", SOURCE))
    with zipfile.ZipFile("p.whl", "w") as wheel:
        wheel.write("libir.so", "p/libir.so")
    printed = ir("shift", "lib.a", "libir.so", "p.whl")
    files = [file for file, _, _ in headings(printed)]
    assert files == ["lib.a(ir.o)", "libir.so", "p.whl!p/libir.so"]
    assert printed.count(", 77\n") == 3


def test_kernel_and_finished_images():
    assert "spir_kernel" in ir("A", o.first(JIT))
    link(o.main(), o.first(JIT))
    assert "app holds only finished images" in ir("A", "app", status=1)
    assert "only finished images" in ir("A", o.first(o.CPU, "-fno-sycl-rdc"), status=1)


def test_no_match_and_wrong_options():
    file = o.from_text("ir", SOURCE)
    assert "no device function's name holds 'absent'" in ir("absent", file, status=1)
    assert "--ir cannot be combined" in ir("scale", "--json", file, status=2)


def test_bitcode_that_is_too_new_for_llvmlite():
    name = f"{markers.SYCL_BUNDLE}spir64-unknown-unknown"
    section = NewSection(name, elf.SHF_EXCLUDE, sample("plain").read())
    Path("new.o").write_bytes(write_object([section]))
    assert re.search(r"new\.o: llvmlite cannot .*2026\.2.*too new", ir("strong", "new.o", status=1))
