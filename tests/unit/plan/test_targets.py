"""Which of an input's targets are linked, and which compilers' code may be."""

from unittest import mock

import pytest
from support import plans as p
from support.plans import AMD, CPU, GEN, JIT, PVC, SM_80, SM_90, function, kernel, link, obj, shared
from syclink.driver.backend_options import BackendOptions
from syclink.formats.images.coverage import MadeFor
from syclink.formats.images.launch import code_for, codes_by_kernel
from syclink.plan.checks.targets import unserved_by_images
from syclink.plan.model import Plan
from syclink.plan.request import OutputKind
from syclink.targets.parse import parse_targets
from syclink.targets.target import DeviceTarget

[DG2] = parse_targets("acm_g10")
LIBRARY = {"kind": OutputKind.SHARED_LIBRARY}
UID = "uid0123456789abcdef"
PREFIX = {"private_ids": (f"{UID}____ZL1v",)}


def source(name, *targets, **fields):
    return obj(f"{name}.o", kernel(name), targets=targets or [JIT], **fields)


@pytest.mark.parametrize(
    ("built", "named", "linked", "findings"),
    [
        ([JIT, CPU, AMD], [], [JIT, CPU, AMD], []),
        ([JIT, CPU, AMD], [CPU], [CPU], []),
        ([JIT, AMD], [CPU, PVC], [JIT], []),
        ([SM_80, SM_90], [SM_90], [SM_90], []),
        ([SM_80], [SM_90], [SM_80], []),
        ([GEN], [PVC], [GEN], []),
        ([JIT, SM_90], [JIT, SM_80], [JIT], ["missing-target"]),
        ([CPU], [JIT, AMD], [], ["no-matching-target"]),
    ],
)
def test_each_named_target_gets_the_code_that_serves_it_best(built, named, linked, findings):
    made = link(source("K", *built), targets=named)
    assert (made.plan.targets, made.findings) == (tuple(sorted(linked)), findings)
    assert made.plan.named_targets == tuple(sorted(named))


def test_with_no_target_named_kernels_should_have_those_of_other_kernels():
    found = link(source("A", JIT, AMD), source("B", JIT)).finding("missing-target")
    assert (found.files, found.message) == (("B.o",), f"B.o has no device code for {AMD}")
    assert dict(found.details)["kernels"] == "B"
    assert link(source("A"), obj("f.o", function("f"), targets=[AMD])).findings == []
    assert link(source("A"), p.archive("lib.a", source("B", AMD))).findings == []
    uneven = p.joined(source("A", AMD), obj("A.o", function("f")))
    assert link(uneven, source("B")).findings == ["missing-target"]


def test_functions_must_serve_a_target_only_if_they_are_exported_for_a_named_one():
    functions = obj("f.o", function("f"), p.static("own"))
    assert link(functions, targets=[AMD]).findings == []
    assert link(functions, source("K", AMD), **LIBRARY).findings == []
    found = link(functions, targets=[AMD], **LIBRARY).finding("no-matching-target")
    assert dict(found.details)["exports"] == "f"


@pytest.mark.parametrize("family", ["native_cpu", "spir64_fpga"])
def test_kernels_for_an_unsupported_target_stop_a_link_unless_it_is_left_out(family):
    targets = JIT, DeviceTarget(family)
    made = link(source("K", *targets))
    assert (made.findings, made.plan.targets) == (["unsupported-target"], (JIT,))
    assert link(source("K", *targets), targets=[JIT]).findings == []
    assert link(obj("f.o", function("f"), targets=targets)).findings == []


def test_spir64_gen_serves_only_the_gpus_that_it_is_built_for():
    done = p.finished("a.o", kernel("K"), targets=[GEN], made_for=MadeFor((PVC,), frozenset()))
    also_amd = p.joined(source("K", AMD), done)
    assert link(also_amd, targets=[DG2]).findings == ["no-matching-target"]
    for each, backend in ((done, ()), (source("K", GEN), (PVC,))):
        choices = {"backend": BackendOptions(gen_devices=backend)}
        assert link(each, targets=[PVC], **choices).findings == []
        found = link(each, targets=[DG2], **choices).finding("no-matching-target")
        assert dict(found.details)["built for"] == str(PVC)
    unknown = p.finished("a.o", kernel("K"), targets=[GEN], made_for=MadeFor((GEN,), frozenset()))
    assert link(unknown, targets=[DG2]).findings == []
    assert dict(link(source("K"), targets=[AMD]).plan.findings[0].details)["built for"] == "spir64"


def test_a_kernels_images_serve_targets_together():
    codes = codes_by_kernel([(code_for(JIT), ["A", "B", "Foreign"]), (code_for(AMD), ["A"])])
    [found] = unserved_by_images(codes, {"A": "a.o", "B": "b.o"}, [JIT, AMD])
    assert (found.name, found.files) == ("missing-target", ("b.o",))


@pytest.mark.parametrize(
    ("release", "of_kernels", "of_functions"),
    [
        ("2025.1.0", [], []),
        ("2026.0.0", ["newer-bitcode"], ["newer-bitcode"]),
        ("2024.2.1", ["runtime-abi-mismatch"], []),
    ],
)
def test_code_may_be_older_than_the_compiler_unless_it_needs_another_runtime(
    release, of_kernels, of_functions
):
    producer = p.COMPILER.replace("2025.3.2", release)
    assert link(source("K", producer=producer)).findings == of_kernels
    functions = obj("f.o", function("f"), producer=producer)
    assert link(obj("main.o", kernel("K", "f")), functions).findings == of_functions
    assert link(source("K"), functions).findings == []


def test_library_for_another_runtime_stops_a_link():
    older = p.Shared("libold.so", runtime_abi="libsycl.so.7")
    line = source("K"), p.Shared("libc.so", runtime_abi=""), p.Shared("libsame.so"), older
    assert link(*line).finding("runtime-abi-mismatch").files == ("libold.so",)


def test_two_different_objects_may_not_have_one_private_id():
    one, other = source("A", JIT, CPU, **PREFIX), source("B", JIT, CPU, **PREFIX)
    name = "duplicate-unique-prefix"
    assert link(one, other).finding(name).files == ("A.o", "B.o")
    assert link(one, shared("lib.so", other)).finding(name).files == ("A.o", "lib.so")
    assert link(shared("a.so", one), shared("b.so", other)).finding(name).files == ("a.so", "b.so")
    assert link(p.joined(one, other)).finding(name).files == ("A.o",)  # by `ld -r`
    assert link(one, shared("lib.so", obj("v.o", p.static("v"), **PREFIX))).findings == [name]
    assert link(one, one._replace(label="copy.o"), shared("lib.so", one)).findings == []
    assert link(one, p.archive("lib.a", other)).findings == []
    for unlike in (f"{UID}____ZL1w", f"{UID[:-1]}0____ZL1v"):
        other = source("B", JIT, CPU, private_ids=(unlike,))
        assert link(one, other).findings == link(one, shared("lib.so", other)).findings == []


def test_link_without_device_code_has_an_empty_plan():
    assert link(p.Shared("libm.so")).plan == Plan()


def test_any_library_will_do_if_the_compilers_runtime_is_unknown():
    with mock.patch.object(p.Facts, "runtime_abi", ""):
        assert link(source("K"), p.Shared("lib.so")).findings == []
