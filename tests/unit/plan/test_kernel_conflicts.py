"""Two kernels of one name stop a link, and one kernel that is built in two ways does not."""

import pytest
from support import plans as p
from support.plans import CPU, JIT, SM_80, archive, function, kernel, link, obj, shared, taken
from syclink.formats.stored.kernel_print import KernelPrint
from syclink.plan.checks.kernel_conflicts import Holder, conflicts_among
from syclink.plan.request import OutputKind

CONFLICT = "kernel-name-conflict"
LOCAL = "_ZTSN12_GLOBAL__N_15LocalE"
FORMS = {
    "object": lambda each: each,
    "member": lambda each: archive(f"{each.label}.a", taken(each)),
    "library": lambda each: shared(f"{each.label}.so", each),
    "closed library": lambda each: shared(f"{each.label}.so", each, device_interface=False),
    "finished": lambda each: each._replace(
        summaries=[(target, known._replace(finished=True)) for target, known in each.summaries]
    ),
}
INT, FLOAT = ("2025", "int"), ("2025", "float")


def holding(body, name="K", targets=(JIT,), **fingerprint):
    return obj(body, kernel(name, body=body, **fingerprint), targets=targets)


@pytest.mark.parametrize("first", FORMS)
@pytest.mark.parametrize("second", FORMS)
def test_one_name_with_two_bodies_conflicts_in_any_kind_of_file(first, second):
    one = FORMS[first](holding("one"))
    found = link(one, FORMS[second](holding("two"))).finding(CONFLICT)
    assert (sorted(file[:3] for file in found.files), found.symbol) == (["one", "two"], "K")
    assert "different bodies" in found.message
    assert link(one, FORMS[second](holding("one")._replace(label="same"))).findings == []


def test_kernels_that_are_not_linked_do_not_conflict():
    assert link(holding("one"), archive("lib.a", holding("two"))).findings == []
    one = holding("one", targets=[JIT, SM_80])
    for form in (FORMS["object"], FORMS["finished"]):
        two = form(p.joined(holding("two", targets=[SM_80]), holding("one")))
        assert link(one, two).findings == [CONFLICT]
        assert link(one, two, targets=[JIT]).findings == []


def test_one_name_is_reported_once():
    assert link(holding("a"), holding("b"), holding("c")).finding(CONFLICT).files == ("a", "b")
    unlike = holding("a", options="-O0")
    assert link(unlike, holding("b"), holding("c")).finding(CONFLICT).files == ("b", "c")


@pytest.mark.parametrize(
    ("one", "other", "differ_in"),
    [
        ({}, {"options": "-O0"}, None),
        ({"rounding": "fast"}, {"rounding": "exact"}, None),
        ({"rounding": "fast", "needs_rounding": True}, {"rounding": "exact"}, None),
        ({"rounding": "fast"}, {}, None),  # a division by a constant may become a product
        ({"rounding": "fast", "needs_rounding": True}, {}, "bodies"),
        ({"signed": 2, "wrapping": 1}, {"signed": 1, "wrapping": 2}, None),  # -fwrapv
        ({"signed": 2, "wrapping": 2}, {"signed": 1, "wrapping": 1}, "bodies"),
        ({"signed": 2, "wrapping": 1}, {"signed": 1, "wrapping": 1}, "bodies"),
        ({"arguments": INT}, {"arguments": INT, "options": "-O0"}, None),
        ({"arguments": INT}, {"arguments": FLOAT, "options": "-O0"}, "arguments"),
        ({"arguments": INT}, {"arguments": (*INT, "int"), "options": "-O0"}, "arguments"),
        ({"arguments": INT}, {"arguments": ("2025", ""), "options": "-O0"}, None),  # dropped
        ({"arguments": INT}, {"arguments": ("2024", "float"), "options": "-O0"}, None),
        ({"arguments": INT}, {"options": "-O0"}, None),
    ],
)
def test_bodies_are_compared_unless_flags_explain_them_and_then_arguments(one, other, differ_in):
    files = holding("one", **one), holding("other", **other)
    for line in (files, files[::-1]):
        said = [each.message.partition(" in ")[0] for each in link(*line).plan.findings]
        assert said == [f"kernel K has different {differ_in}"] * bool(differ_in)


@pytest.mark.parametrize("form", ["object", "library", "closed library"])
def test_kernel_may_differ_by_inlining_a_function_that_its_file_defines(form):
    calling = obj("calling", kernel("K", body="calls", calls=("f", "g")))
    inlining = FORMS[form](obj("inlining", kernel("K"), function("f"), function("g")))
    assert link(calling, inlining).findings == link(inlining, calling).findings == []


@pytest.mark.parametrize("form", ["object", "library"])
def test_inlining_explains_no_call_to_a_function_that_the_file_lacks(form):
    calling = obj("calling", kernel("K", body="calls", calls=("f", "g")))
    other = FORMS[form](obj("other", kernel("K"), function("f")))
    assert link(calling, other).findings == link(other, calling).findings == [CONFLICT]


@pytest.mark.parametrize(
    ("target", "arguments", "conflicts"), [(CPU, INT, 0), (CPU, FLOAT, 1), (SM_80, FLOAT, 0)]
)
def test_across_targets_only_spir_arguments_are_compared(target, arguments, conflicts):
    other = holding("other", targets=[target], arguments=arguments)
    files = holding("one", arguments=INT), other
    for line in (files, files[::-1]):
        assert link(*line).findings.count(CONFLICT) == conflicts


def test_arguments_are_compared_on_a_gpu_target_too():
    one = holding("one", targets=[SM_80], arguments=INT)
    other = holding("other", targets=[SM_80], arguments=FLOAT, options="-O0")
    assert link(one, other).findings == [CONFLICT]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("how", [{}, {"options": "-O0"}, {"targets": [CPU]}])
def test_file_local_kernels_conflict_unless_they_are_the_same_code(form, how):
    one = holding("one", LOCAL)
    found = link(one, FORMS[form](holding("two", LOCAL, **how)), targets=[CPU]).finding(CONFLICT)
    assert "syclink compile" in dict(found.details)["fix"]
    same = holding("one", LOCAL, **how)._replace(label="same")
    assert link(one, FORMS[form](same), targets=[CPU]).findings == []


def test_file_local_kernel_has_other_code_for_each_target():
    one = p.joined(holding("portable", LOCAL), holding("native", LOCAL, [CPU]))
    assert link(one).findings == link(one, one._replace(label="copy")).findings == []


def test_library_without_a_record_conflicts_by_a_file_local_name_alone():
    plain = p.Shared("plain.so", code_fields={"unrecorded_kernels": frozenset([LOCAL, "K"])})
    files = holding("one", LOCAL), holding("one", LOCAL)._replace(label="copy")
    assert link(*files, plain).finding(CONFLICT).files == ("one", "plain.so")
    assert link(holding("one"), plain).findings == []
    assert link(shared("lib.so", holding("one", LOCAL)), plain).findings == []


def test_conflict_with_a_prelinked_kernel_is_a_mismatch_too():
    both, library = [CONFLICT, "prelinked-mismatch"], archive("lib.a", taken(holding("one")))
    assert link(holding("two"), p.prelinked(library)).findings == both
    assert link(holding("one"), p.prelinked(library)).findings == []
    assert link(library, holding("two"), kind=OutputKind.PRELINKED_ARCHIVE).findings == both
    assert link(holding("one"), holding("two"), kind=OutputKind.SEPARATE_LINK).findings == [
        CONFLICT
    ]


@pytest.mark.parametrize(
    ("groups", "count"), [("aa", 0), ("ab", 1), ((None, "a"), 1), ((None, None), 1)]
)
def test_files_that_are_never_loaded_together_do_not_conflict(groups, count):
    holders = [
        Holder(body, JIT, {"K": KernelPrint(body, "")}, exclusive_group=group)
        for body, group in zip(("one", "two"), groups, strict=True)
    ]
    assert len(conflicts_among(holders)) == count


def test_record_has_the_kernel_that_is_linked():
    made = link(holding("one"), holding("two", options="-O0"))
    assert made.plan.record[JIT].kernels["K"].digest == "one"


def test_file_whose_functions_are_unknown_may_have_inlined_any():
    calling, other = KernelPrint("calling", "", ("f",)), KernelPrint("other", "")
    holders = Holder("one", JIT, {"K": calling}), Holder("two", JIT, {"K": other})
    assert conflicts_among(holders) == []


def test_finished_images_for_a_target_that_is_left_out_do_not_conflict():
    line = [FORMS["finished"](p.joined(holding(n, targets=[SM_80]), holding("same"))) for n in "ab"]
    assert (link(*line).findings, link(*line, targets=[JIT]).findings) == ([CONFLICT], [])
