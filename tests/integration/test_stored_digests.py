"""Libraries in the field hold these digests and guards. A change here stops installed programs.

Never edit tests/samples/digests.json to make a test pass; only add entries for new samples.
"""

import json
import re
from pathlib import Path

import pytest
from support.bitcode import SAMPLES, summary_of
from support.commands import link
from syclink import summary
from syclink.formats import elf
from syclink.formats.elf.writer import NewSection, write_object
from syclink.formats.files import View
from syclink.formats.llvm import edit
from syclink.formats.objects import markers
from syclink.formats.stored import interface

EXPECTED = json.loads((SAMPLES / "digests.json").read_text())
NAMES = sorted(str(path.relative_to(SAMPLES)) for path in SAMPLES.glob("*/*.bc"))
FINGERPRINT = r"(\w+) \w+ (\(.*?\)) .* (\(.*\))"
NAMELESS = ["7668214a9646bd1fb3a0eb7e34c060aa"]
BUNDLES = {"nvidia": "nvptx64-nvidia-cuda-sm_80", "amd": "amdgcn-amd-amdhsa-gfx90a"}


def digests_of(name):
    found = summary_of(View.of_file(str(SAMPLES / name)))
    return {
        "symbols": {name: symbol.digest for name, symbol in found.symbols.items()},
        "kernels": {
            n: (k.digest, str(k.calls), str(k.arguments)) for n, k in found.kernels.items()
        },
    }


def guards_of(name):
    """Link a library of a sample's exports, and return its guards."""
    view = View.of_file(str(SAMPLES / name))
    symbols = summary_of(view).symbols.values()
    # A link rewrites a module with an inline export, and only the sample's compiler could do that.
    keep = {s.name: "weak_odr" if s.exported else "" for s in symbols if s.kind != summary.KERNEL}
    bundle = BUNDLES.get(Path(name).stem.rpartition("-")[2], "spir64-unknown-unknown")
    sections = [NewSection(markers.SYCL_BUNDLE + bundle, elf.SHF_EXCLUDE, edit.select(view, keep))]
    Path("sample.o").write_bytes(write_object(sections))
    options = ["--allow=undefined-device-symbol", "--allow=newer-bitcode"]
    link("-shared", "sample.o", output="lib.so", options=options, quiet=False)
    found, _ = interface.read(elf.Elf(View.of_file("lib.so")))
    [offer] = found.offers.values()
    return sorted(offer.exports.values())


@pytest.mark.parametrize("name", NAMES)
def test_digests_never_change(name):
    found, expected = digests_of(name), EXPECTED["digests"][name]
    assert found["symbols"] == expected["symbols"]
    # The other words of a kernel's line are from fields that fingerprints no longer have.
    parts = {n: re.fullmatch(FINGERPRINT, line).groups() for n, line in expected["kernels"].items()}
    assert found["kernels"] == parts


def test_digests_without_names_never_change():
    prints = summary_of(View.of_file(str(SAMPLES / "icpx-2025.3/kernel-spir64.bc"))).kernels
    assert [each.nameless for each in prints.values()] == NAMELESS


@pytest.mark.parametrize("name", EXPECTED["guards"])
def test_guards_never_change(name):
    assert guards_of(name) == EXPECTED["guards"][name]


def test_samples_name_no_folder():
    contents = b"".join((SAMPLES / name).read_bytes() for name in NAMES)
    assert not [word for word in (b"/home/", b"/tmp/", b"/root/") if word in contents]
