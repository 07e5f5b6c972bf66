"""Bitcode that llvmlite cannot read still links, and is still inspected."""

import json
import random
import sys
from pathlib import Path

import pytest
from support import objects as o
from support.bitcode import sample
from support.commands import archive, inspect, link, output_of, plan, run, shared
from support.objects import CPU, JIT
from syclink.formats import elf
from syclink.formats.elf.writer import NewSection, edit_object, write_object
from syclink.formats.files import View
from syclink.formats.objects import markers
from syclink.inputs.summaries import OWN_READER_VARIABLE

BUNDLE = f"{markers.SYCL_BUNDLE}spir64-unknown-unknown"


@pytest.fixture(params=["forced", "llvmlite aborts"])
def own_reader(request, monkeypatch, cache):
    if request.param == "forced":
        monkeypatch.setenv(OWN_READER_VARIABLE, "1")
    else:
        Path("broken/llvmlite").mkdir(parents=True)
        Path("broken/llvmlite/__init__.py").touch()
        text = "import os\nparse_bitcode = create_context = lambda *_: os.abort()"
        Path("broken/llvmlite/binding.py").write_text(text)
        monkeypatch.setenv("PYTHONPATH", str(Path("broken").absolute()))


def test_process_that_llvmlite_kills_is_replaced(own_reader):
    library = archive("lib.a", o.first(JIT), o.second(), o.function(targets=JIT))
    # The `syclink` command would ignore PYTHONPATH.
    listing = run(sys.executable, "-m", "syclink", "inspect", "--json", library).stdout
    assert [kernel["name"] for kernel in json.loads(listing)["files"][0]["kernels"]] == ["A", "B"]


@pytest.mark.parametrize("own_reader", ["forced"], indirect=True)
@pytest.mark.parametrize("flags", [["-O2"], ["-O0", "-g"]])
def test_libraries_guards_and_findings(own_reader, flags):
    inputs = [o.main(), o.caller(), *shared("scale", o.library(*flags))]
    options = ["--device-targets", CPU]
    (note,) = plan(*inputs, options=options)["notes"]
    assert note.startswith("llvmlite cannot read ")
    link(*inputs, options=options)
    assert output_of() == "42 22"
    shared("scale", o.library(*flags, HOST_BIAS=1, KERNEL_VALUE=23, EXTRA_KERNEL=1))
    assert output_of() == "42 23"
    shared("scale", o.library(*flags, FACTOR=4))
    assert "__syclink_guard__Z5scalei" in run("./app", status="failure").stderr
    message = link(o.main(), o.caller(), options=options, status=1).stderr
    assert "error[undefined-device-symbol]: scale(int)" in message


@pytest.mark.parametrize("name", ["plain", "debug"])
def test_object_of_icpx_2026_2(name):
    section = NewSection(BUNDLE, elf.SHF_EXCLUDE, sample(name).read())
    Path("new.o").write_bytes(write_object([section]))
    found = inspect("new.o")
    assert [each["name"].rpartition("::")[2] for each in found["kernels"]] == ["First", "Second"]
    assert found["exports"] != [] != found["imports"]
    run("syclink", "check", "--strict", "--device-targets", JIT, "new.o")
    assert "error[newer-bitcode]" in link("-shared", "new.o", status=1).stderr


@pytest.mark.parametrize("own_reader", ["forced"], indirect=True)
def test_damage_is_an_error_that_names_the_file(own_reader):
    """The compiler's own reader is the oracle for what is damaged."""
    file = elf.Elf(View.of_file(str(o.first(JIT, "-g"))))
    (section,) = file.named(BUNDLE)
    generator, refused = random.Random(1), 0
    for _ in range(12):
        code = bytearray(file.content(section).read())
        code[generator.randrange(len(code) * 3 // 4)] ^= 0xFF
        Path("code.bc").write_bytes(code)
        if run(o.llvm_tool("llvm-link"), "code.bc", "-o", "out.bc", status=None).returncode:
            Path("damaged.o").write_bytes(edit_object(file, {section.index: bytes(code)}))
            assert (
                "syclink: error: damaged.o: "
                in run("syclink", "inspect", "damaged.o", status=1).stderr
            )
            refused += 1
    assert refused
