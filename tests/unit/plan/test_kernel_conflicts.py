"""Two kernels of one name stop a link, and one kernel that is built in two ways does not."""

import pytest
from support import plans as p
from support.plans import CPU, JIT, SM_80, archive, function, kernel, link, obj, shared, taken
from syclink.formats.stored.kernel_print import KernelPrint
from syclink.plan.checks.kernel_conflicts import Holder, conflicts_among
from syclink.plan.request import OutputKind
from syclink.summary.results import initial_word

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


def twin(body, **fingerprint):
    """One inline function object, whose code is `body`."""
    return holding(body, **{"function_object": "f", "is_inline": True} | fingerprint)


def differences(one, other):
    """What the link says that the two kernels differ in, which must not depend on their order."""
    said = [
        [each.message.partition(" in ")[0].split()[-1] for each in link(*line).plan.findings]
        for line in ((one, other), (other, one))
    ]
    assert said[0] == said[1]
    return "".join(said[0])


def test_kernels_that_are_not_linked_do_not_conflict():
    assert link(holding("one"), archive("lib.a", holding("two"))).findings == []
    one = holding("one", targets=[JIT, SM_80])
    for form in (FORMS["object"], FORMS["finished"]):
        two = form(p.joined(holding("two", targets=[SM_80]), holding("one")))
        assert link(one, two).findings == [CONFLICT]
        assert link(one, two, targets=[JIT]).findings == []


def test_one_name_is_reported_once():
    assert link(holding("a"), holding("b"), holding("c")).finding(CONFLICT).files == ("a", "b")
    unknown = holding("a", function_object="")
    assert link(unknown, holding("b"), holding("c")).finding(CONFLICT).files == ("b", "c")


@pytest.mark.parametrize(
    ("one", "other", "differ_in"),
    [
        ({}, {}, ""),
        ({"results": {"10": 1}}, {"results": {"10": 2}}, ""),  # as NDEBUG or any macro may cause
        ({}, {"function_object": "g"}, "bodies"),
        ({"nameless": "n"}, {"function_object": "g", "nameless": "n"}, ""),
        ({"nameless": "n"}, {"function_object": "g", "nameless": "m"}, "bodies"),
        ({"source_digest": "a"}, {"source_digest": "b"}, ""),  # two sources repeat one definition
        ({"source_digest": "a", "is_inline": False}, {"is_inline": False}, "bodies"),
        ({"is_inline": False}, {"is_inline": False}, ""),
        ({"source_digest": "a", "results": {"10": 1}}, {"results": {"10": 2}}, "bodies"),
        ({"source_digest": "a"}, {"source_digest": "a"}, ""),
        ({"source_digest": "a"}, {}, ""),
        ({"place": "a:1", "results": {"10": 1}}, {"place": "a:2", "results": {"10": 2}}, "bodies"),
        ({"arguments": INT}, {"arguments": INT}, ""),
        ({"arguments": INT}, {"arguments": FLOAT}, "arguments"),
        ({"arguments": INT}, {"arguments": (*INT, "int")}, "arguments"),
        ({"arguments": INT}, {"arguments": ("2025", "")}, ""),  # dropped
        ({"arguments": INT}, {"arguments": ("2024", "float")}, ""),
        ({"arguments": INT}, {}, ""),
    ],
)
def test_one_function_object_is_one_kernel_unless_its_arguments_differ(one, other, differ_in):
    assert differences(twin("one", **one), twin("other", **other)) == differ_in


def test_finding_says_where_each_function_object_is():
    found = link(holding("a", place="a.cpp:3:9"), holding("b", place="b.cpp:4:1")).finding(CONFLICT)
    assert dict(found.details)["defined at"] == "a.cpp:3:9 and b.cpp:4:1"


@pytest.mark.parametrize(
    ("one", "other", "differ_in"),
    [
        (None, None, ""),
        ({"10": 1}, None, ""),
        ({"10": 1}, {"10": 1}, ""),
        ({"10": 1}, {"10": 2}, "bodies"),
        ({"10": 1}, {"10": None}, ""),
        ({"10": 1}, {}, "bodies"),
        ({"10": initial_word(16)}, {}, ""),  # the optimizer drops a store that changes nothing
        ({"10": [1.0, 2.0]}, {"10": [2.0, 3.0]}, ""),
        ({"10": [1.0, 2.0]}, {"10": [2.5, 3.0]}, "bodies"),
        ({"10": [1.0, 2.0]}, {"10": 7}, ""),
    ],
)
def test_unrecorded_kernels_are_two_only_if_their_results_differ(one, other, differ_in):
    ours = holding("one", function_object="", results=one)
    assert differences(ours, holding("other", results=other)) == differ_in


@pytest.mark.parametrize(("has_diagnostics", "differ_in"), [(False, "bodies"), (True, "")])
def test_call_tells_a_kernel_from_plain_arithmetic_unless_it_may_be_for_an_assert(
    has_diagnostics, differ_in
):
    calling = holding("one", function_object="", calls=("f",), has_diagnostics=has_diagnostics)
    assert differences(calling, holding("other", results={"10": 1})) == differ_in


def test_earlier_releases_record_gives_a_note_unless_the_kernel_is_inline():
    old = holding("old", function_object="", is_comparable=False)
    assert link(old, holding("new")).findings == ["not-checked"]
    assert link(old, holding("a"), holding("b")).findings == [CONFLICT]
    assert link(old, twin("new")).findings == link(old, holding("old")).findings == []


def test_separate_link_must_have_a_current_copy_of_an_inline_kernel():
    before, after, flags = (twin(body, name="_ZTS1K") for body in ("before", "after", "flags"))
    images = p.separate_link("images.o", before, flags)
    assert link(flags, before, images).findings == []
    assert link(after, images).findings == ["prelinked-mismatch"]


def test_results_of_two_compilers_are_not_compared():
    one = holding("one", function_object="", results={"10": 1}, arguments=("2024",))
    assert differences(one, holding("other", results={"10": 2}, arguments=("2025",))) == ""


def unrecorded(label, *calls, functions=""):
    items = kernel("K", body=label, calls=calls, function_object=""), *map(function, functions)
    return obj(label, *items)


@pytest.mark.parametrize("form", ["object", "library", "closed library"])
def test_kernel_may_differ_by_inlining_a_function_that_its_file_defines(form):
    inlining = FORMS[form](unrecorded("inlining", "h", functions="fg"))
    assert differences(unrecorded("calling", "f", "g"), inlining) == ""


@pytest.mark.parametrize("form", ["object", "library"])
def test_unrecorded_kernels_are_two_if_each_has_a_call_that_the_other_cannot_have(form):
    other = FORMS[form](unrecorded("other", "h", functions="f"))
    assert differences(unrecorded("calling", "f", "g"), other) == "bodies"
    assert differences(unrecorded("calling", "f", "g", "h"), other) == ""  # perhaps for an assert


@pytest.mark.parametrize(
    ("target", "arguments", "conflicts"), [(CPU, INT, 0), (CPU, FLOAT, 1), (SM_80, FLOAT, 0)]
)
def test_across_targets_only_spir_arguments_are_compared(target, arguments, conflicts):
    other = twin("other", targets=[target], arguments=arguments)
    files = twin("one", arguments=INT), other
    for line in (files, files[::-1]):
        assert link(*line).findings.count(CONFLICT) == conflicts


def test_arguments_are_compared_on_a_gpu_target_too():
    one = twin("one", targets=[SM_80], arguments=INT)
    other = twin("other", targets=[SM_80], arguments=FLOAT)
    assert link(one, other).findings == [CONFLICT]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("how", [{}, {"function_object": ""}, {"targets": [CPU]}])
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
        Holder(body, JIT, {"K": KernelPrint(body, function_object=body)}, exclusive_group=group)
        for body, group in zip(("one", "two"), groups, strict=True)
    ]
    assert len(conflicts_among(holders)) == count


def test_record_has_the_kernel_that_is_linked():
    made = link(twin("one"), twin("two"))
    assert made.plan.record[JIT].kernels["K"].digest == "one"


def test_file_whose_functions_are_unknown_may_have_inlined_any():
    calling, other = KernelPrint("calling", calls=("f",)), KernelPrint("other", calls=("g",))
    holders = Holder("one", JIT, {"K": calling}), Holder("two", JIT, {"K": other})
    assert conflicts_among(holders) == []


def test_finished_images_for_a_target_that_is_left_out_do_not_conflict():
    line = [FORMS["finished"](p.joined(holding(n, targets=[SM_80]), holding("same"))) for n in "ab"]
    assert (link(*line).findings, link(*line, targets=[JIT]).findings) == ([CONFLICT], [])


@pytest.mark.parametrize(
    ("ours", "theirs", "more_kernels", "are_two"),
    [
        ("a", "b", "", True),
        ("ac", "bd", "L", True),
        ("ac", "bc", "L", False),
        ("a", "", "", False),
        ("a", "b", "L", False),
    ],
)
def test_host_code_that_launches_other_function_objects_shows_two_kernels(
    ours, theirs, more_kernels, are_two
):
    def launching(body, types):
        kernels = kernel("K", body=body, function_object=""), *map(kernel, more_kernels)
        return obj(body, *kernels)._replace(launched_types=frozenset(types))

    assert differences(launching("one", ours), launching("two", theirs)) == "bodies" * are_two
