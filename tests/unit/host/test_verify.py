"""Verification of outputs that lack something. The findings are in docs/reference/findings.md."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.commands import ROOT
from support.recorded_compiler import JIT, unit
from support.written_images import Image, device_object, listing
from syclink.device.builder import DeviceObjects
from syclink.errors import ToolError
from syclink.formats import elf
from syclink.formats.elf.writer import NewSection, edit_object, write_object
from syclink.formats.files import View
from syclink.formats.objects import archive
from syclink.host.verify import refuse_unplanned, verify_output
from syclink.inputs.catalog import Blob, Catalog
from syclink.inputs.reading import Inputs
from syclink.inputs.selection import Selection
from syclink.linkline.ld import LdLine
from syclink.plan.findings import finding
from syclink.plan.model import Export, Plan
from syclink.targets.parse import parse_target

STORED = ROOT / "tests/stored"
A, B, C = "_ZTS1A", "_ZTS1B", "_ZTS1C"


def opened(content):
    return elf.Elf(View.of_bytes(content, "app"))


def output(launched, *images, sections=()):
    """An output whose host code launches some kernels, with an image for each list of kernels."""
    content = device_object(*map(Image, images)) if images else write_object([])
    return opened(edit_object(opened(content), {}, new_sections=[listing(*launched), *sections]))


def host_object(name, *kernels):
    Path(name).write_bytes(write_object([listing(*kernels)]))
    return name


def verify(
    linked, files=(), planned=(), dropped=(), findings=(), left_to_driver=None, objects=(), **plan
):
    line = LdLine([*map(str, files), "-o", "app"])
    catalog = Catalog(line.inputs())
    plan = Plan(batches=tuple((unit(kernels=[name]),) for name in planned), **plan)
    inputs = Inputs(line, [], catalog, [], left_to_driver)
    device = DeviceObjects([SimpleNamespace(dropped=[[], list(dropped)])], b"", b"", [])
    return verify_output(
        linked, inputs, Selection(plan, objects or catalog.objects, [], findings), device
    )


def lost(findings):
    """The kernels that the one finding names."""
    (only,) = findings
    assert (only.name, only.files) == ("kernel-without-image", ("app",))
    return dict(only.details)["kernels"]


def test_kernels_in_any_image_pass():
    assert verify(output([A, B], [A], [B, C]), [host_object("a.o", A, B)], [A, B]) == []


@pytest.mark.parametrize("name", ["record-1", "mark-1.so"])
def test_real_output_passes_only_for_the_kernels_that_it_has(name):
    linked = elf.Elf(View.of_file(str(STORED / name)))
    assert verify(linked) == []
    assert lost(verify(linked, [host_object("a.o", A, "_ZTS4Same")], ["_ZTS4Lost"])) == "Lost"


@pytest.mark.parametrize("planned", [[A], [A, B]], ids=["never built", "lost by the linker"])
def test_launched_kernel_without_an_image(planned):
    assert lost(verify(output([A, B], [A]), [host_object("a.o", A, B)], planned)) == "B"


def test_built_kernel_that_the_host_code_does_not_list():
    assert lost(verify(output([], [A]), planned=[A, B])) == "B"


def test_output_without_any_image():
    assert lost(verify(output([A]), [host_object("a.o", A)], [A])) == "A"


def test_images_whose_table_the_linker_collected():
    """An older linker's --gc-sections does that. What was planned or prelinked is then trusted."""
    images = [NewSection("__CLANG_OFFLOAD_BUNDLE__sycl-spir64", elf.SHF_ALLOC, b"code")]
    files = [STORED / "prelinked-2.a", host_object("b.o", B, C)]
    assert verify(output([A, B], sections=images), files, [B]) == []
    assert lost(verify(output([A, B, C], sections=images), files, [B])) == "C"
    assert lost(verify(output([B], [A], sections=images), files, [B])) == "B"


def test_kernel_that_the_compiler_dropped_is_not_reported_again():
    linked, files = output([A, B, C], [A]), [host_object("a.o", A, B, C)]
    assert lost(verify(linked, files, [A, B, C], dropped=[B])) == "C"


def test_kernel_of_a_separate_device_link_needs_no_image_here():
    linked, files = output([A, B]), [host_object("a.o", A, B)]
    assert lost(verify(linked, files, already_linked=frozenset([A]))) == "B"


@pytest.mark.parametrize(
    "name", ["no-matching-target", "unsupported-target", "device-code-removed", "lto-object"]
)
def test_allowed_finding_excuses_the_kernels_of_its_own_file(name):
    files, findings = [host_object("a.o", A), host_object("b.o", B)], [finding(name, "", ["a.o"])]
    assert verify(output([A, B], [B]), files, findings=findings) == []
    assert lost(verify(output([A, B]), files, findings=findings)) == "B"


def test_other_finding_excuses_no_kernel():
    findings = [finding("missing-target", "", ["a.o"])]
    assert lost(verify(output([A]), [host_object("a.o", A)], findings=findings)) == "A"


def test_images_of_the_compilers_own_link_are_not_checked():
    left = finding("compiler-device-link", "", [])
    assert verify(output([A]), [host_object("a.o", A)], left_to_driver=left) == []


def test_kernel_from_a_file_that_syclink_did_not_see():
    with pytest.raises(ToolError, match="did not find on the link line: B;"):
        verify(output([A, B], [A]), [host_object("a.o", A)], [A])


def test_link_without_a_plan_may_have_functions_but_no_kernel():
    refuse_unplanned(listing("_Z5scalei").content)
    with pytest.raises(ToolError, match="link line: A;"):
        refuse_unplanned(listing("_Z5scalei", A).content)


def test_prelinked_images_that_the_linker_did_not_take():
    files = [STORED / "prelinked-2.a"]
    assert verify(output([A], [A]), files) == []
    findings = verify(output([A], [B]), files)
    assert lost(findings) == "A"
    assert "prelink the archive again" in str(findings[0])


def test_kernel_that_prelinking_dropped_is_not_reported_again():
    plain, precise = "_ZTSZ5firstE5Plain", "_ZTSZ5firstE7Precise"
    files = [STORED / "dropped-1.a"]
    assert verify(output([plain, precise], [plain]), files) == []
    assert lost(verify(output([plain, precise]), files)) == "first::Plain"


def test_first_prelinked_format_loses_its_images_only_to_lto():
    """It has no record, so a kernel without an image may be one that prelinking dropped."""
    assert verify(output([A]), [STORED / "prelinked-1.a"]) == []
    member = dict(archive.members(View.of_file(str(STORED / "prelinked-1.a"))))["constant.o"]
    fat = edit_object(elf.Elf(member), {}, new_sections=[NewSection(".llvm.lto", 0, b"bitcode")])
    header = f"{'fat.o/':<48}{len(fat):<10}`\n".encode()
    Path("fat.a").write_bytes(b"!<arch>\n" + header + fat)
    assert lost(verify(output([A]), ["fat.a"])) == "A"


def test_lto_object_is_not_read_as_elf():
    (member,) = Catalog(LdLine([host_object("a.o", A)]).inputs()).objects
    member = member._replace(content=Blob("a.o", "", 0, 4, b"BC\xc0\xde"))
    assert verify(output([A], [A]), objects=[member]) == []


def test_lost_kernels_are_named_in_order():
    names = [f"_ZTS1{letter}" for letter in "EDCBA"]
    findings = verify(output([]), planned=names)
    assert re.findall("[A-E]", lost(findings)) == list("ABCDE")
    assert findings[0].message.startswith("app can launch kernels")


def exports_of(library):
    (found,) = Catalog(LdLine([str(library)]).inputs()).libraries
    return {target: Export(offer, None) for target, offer in found.interface.offers.items()}


def test_real_library_exports_its_guards():
    library = STORED / "package-1/lib/libscale.so"
    assert verify(elf.Elf(View.of_file(str(library))), exports=exports_of(library)) == []


@pytest.mark.parametrize("second", ["", "{}_longer"])
def test_guard_that_the_library_hides(second):
    exports = exports_of(STORED / "interface-1/libopen.so")
    outer, scale = sorted(exports[parse_target(JIT)].offer.exports.values())
    names = NewSection(".dynstr", 0, f"\0{outer}\0{second.format(scale)}\0".encode())
    findings = verify(output([A], sections=[names]), [host_object("a.o", A)], exports=exports)
    assert [each.name for each in findings] == ["kernel-without-image", "unguarded-copy"]
    assert "scale" in findings[1].message
