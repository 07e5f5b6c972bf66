"""A device call gets the definition that the host linker would give the same call."""

import pytest
from support import plans as p
from support.plans import (
    CPU,
    JIT,
    SM_80,
    SM_90,
    archive,
    function,
    kernel,
    link,
    obj,
    shared,
    taken,
)
from syclink import summary
from syclink.plan.request import OutputKind, Turn

LINKERS = ["bfd", "gold", "lld", "mold"]
MAIN = obj("main.o", kernel("K", "scale"))
LATER = obj("later.o", kernel("Later", "scale"))


def scale(body, make=function, *uses, **fields):
    return obj(f"{body}.o", make("scale", *uses, body=body), **fields)


def member(body, make=function):
    return archive(f"lib{body}.a", scale(body, make))


def library(body, make=function, **choices):
    return shared(f"lib{body}.so", scale(body, make), **choices)


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize(
    ("first", "second", "winner"),
    [
        (p.weak, function, "second"),
        (function, p.weak, "first"),
        (p.inline, function, "second"),
        (p.weak, p.unmarked, "second"),
        (p.unmarked, function, "second"),
        (p.weak, p.weak, "first"),
        (p.inline, p.weak, "first"),
        (p.static, p.weak, "second"),
    ],
)
def test_strong_beats_weak_and_the_first_of_equals_wins(linker, first, second, winner):
    made = link(MAIN, scale("first", first), scale("second", second), linker=linker)
    assert (made.runs(), made.findings) == (winner, [])


@pytest.mark.parametrize(
    ("own", "expected"),
    [(p.weak, "strong"), (p.inline, "strong"), (p.static, "own")],
)
def test_only_a_static_function_escapes_another_files_strong_one(own, expected):
    main = obj("main.o", kernel("K", "scale"), own("scale", body="own"))
    assert link(main, scale("strong")).runs() == expected


def test_two_strong_definitions_are_an_error_if_they_differ_and_are_needed():
    found = link(MAIN, scale("a"), scale("w", p.weak), scale("b")).finding(
        "duplicate-device-symbol"
    )
    assert (found.files, found.symbol) == (("a.o", "b.o"), "scale")
    assert link(MAIN, scale("a"), scale("b")).unit("K").may_lack == ()
    assert link(MAIN, scale("a"), scale("a")._replace(label="copy.o")).findings == []
    assert link(obj("main.o", kernel("K")), scale("a"), scale("b")).findings == []


def test_members_that_only_device_code_needs_may_clash():
    main = obj("main.o", kernel("K", "scale", "other"))
    other = obj("b.o", function("other"), function("scale", body="b"))
    made = link(main, archive("lib.a", scale("a"), other))
    assert (made.runs(), made.findings) == ("a other", [])


@pytest.mark.parametrize("split", p.SPLITS)
def test_symbol_is_bound_once_for_all_callers(split):
    made = link(MAIN, member("five"), LATER, member("three"), split=split)
    assert (made.runs("K"), made.runs("Later")) == ("five", "five")


def test_member_that_only_device_code_needs_gives_functions_but_no_kernels():
    needed = obj("needed.o", function("scale"), kernel("Unlaunched"))
    made = link(MAIN, archive("lib.a", obj("unused.o", function("unused")), needed))
    assert made.units() == ["K"]
    assert [each.label for each in made.plan.sources] == ["main.o", "lib.a(needed.o)"]
    assert made.plan.host_needs == ()


@pytest.mark.parametrize("linker", LINKERS)
def test_archive_that_comes_too_early_serves_last_except_with_lld_and_mold(linker):
    assert link(member("a"), member("b"), MAIN, linker=linker).runs() == "a"
    expected = "early" if linker in ("lld", "mold") else "late"
    assert link(member("early"), MAIN, member("late"), linker=linker).runs() == expected


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_archives_are_searched_again_in_a_group_or_if_named_again(linker):
    main, early = obj("main.o", kernel("K", "outer")), member("early")
    outer, late = archive("libouter.a", obj("outer.o", function("outer", "scale"))), member("late")
    assert link(main, early, outer, late, linker=linker).runs() == "outer late"
    assert link(main, [early, outer], late, linker=linker).runs() == "outer early"
    assert link(main, early, outer, early, late, linker=linker).runs() == "outer early"
    assert link(main, early, [archive("none.a"), outer], late, linker=linker).runs() == "outer late"
    one = archive("libone.a", *early.members, *outer.members)
    assert link(main, one, late, linker=linker).runs() == "outer early"


@pytest.mark.parametrize("linker", LINKERS)
def test_only_mold_takes_a_member_to_replace_a_weak_definition(linker):
    expected = "strong" if linker == "mold" else "weak"
    for first in (scale("weak", p.weak), member("weak", p.weak), library("weak", p.weak)):
        assert link(MAIN, first, member("strong"), linker=linker).runs() == expected
    assert link(MAIN, scale("a", p.weak), member("b", p.weak), linker=linker).runs() == "a"
    assert link(MAIN, member("a", p.weak), scale("b", p.weak), linker=linker).runs() == "a"


def test_weak_reference_takes_no_member_and_may_stay_undefined():
    main = obj("main.o", kernel("K", "scale"), p.weak_reference("scale"))
    made = link(main, member("unused"))
    assert (made.runs(), made.findings) == ("undefined:scale", [])
    assert made.unit("K").may_lack == ("scale",)
    assert link(main, scale("present")).runs() == "present"


def test_borrowed_body_serves_only_if_nothing_defines_the_function():
    borrowed = function("scale", body="borrowed", linkage=summary.BORROWED)
    main = obj("main.o", kernel("K", "scale"), borrowed)
    assert link(main, member("real")).runs() == "real"
    assert link(main).runs() == "borrowed"
    assert link(main).unit("K").code.slices[0].keep["scale"] == summary.INLINE


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_among_weak_definitions_the_first_that_the_host_link_loads_wins(linker):
    members = taken(scale("late", p.weak), turn=2), taken(scale("early", p.weak), turn=1)
    made = link(MAIN, archive("lib.a", *members), linker=linker, defines=["scale"])
    assert made.runs() == "early"


@pytest.mark.parametrize("linker", LINKERS)
def test_member_that_the_host_link_takes_needs_other_members(linker):
    line = archive("liba.a", taken(MAIN)), member("first"), scale("object", p.weak)
    assert link(*line, linker=linker).runs() == "first"


@pytest.mark.parametrize("linker", LINKERS)
def test_definition_that_host_code_gets_beats_a_member_that_it_leaves(linker):
    line = MAIN, member("left"), scale("weak", p.weak)
    assert link(*line, linker=linker).runs() == "left"
    assert link(*line, linker=linker, defines=["scale"]).runs() == "weak"
    line = MAIN, member("left"), library("shared")
    assert link(*line, linker=linker).runs() == "left"
    assert link(*line, linker=linker, imports=["scale"]).runs() == "shared"


def test_member_that_device_code_takes_for_another_symbol_overrides_only_device_symbols():
    main = obj("main.o", kernel("K", "scale", "other"))
    both = archive("lib.a", obj("both.o", function("other"), function("scale", body="member")))
    for rival, host in ((scale("rival", p.weak), "defines"), (library("rival"), "imports")):
        assert link(main, rival, both).runs() == "member other"
        assert link(main, rival, both, **{host: ["scale"]}).runs() == "rival other"
    assert link(main, scale("rival", p.unmarked), both).runs() == "rival other"


@pytest.mark.parametrize("linker", LINKERS)
def test_object_beats_a_library_and_the_earlier_of_library_and_archive_wins(linker):
    assert link(MAIN, library("so"), scale("weak", p.weak), linker=linker).runs() == "weak"
    assert link(MAIN, library("so"), member("a"), linker=linker).runs() == "so"
    assert link(MAIN, member("a"), library("so"), linker=linker).runs() == "a"
    assert link(MAIN, library("one", p.weak), library("two"), linker=linker).runs() == "one"


@pytest.mark.parametrize("linker", LINKERS)
def test_only_gnu_ld_drops_an_as_needed_library_that_comes_before_its_caller(linker):
    early, late = (library(body)._replace(as_needed=True) for body in ("early", "late"))
    host_only = p.Shared("libm.so", as_needed=True)
    for last in (late, library("late"), member("late")):
        expected = "late" if linker == "bfd" else "early"
        assert link(early, MAIN, last, linker=linker).runs() == expected
        assert link(early, MAIN, last, linker=linker, needs=["libearly.so"]).runs() == "early"
        assert link(MAIN, host_only, early, last, linker=linker).runs() == "early"
        assert link(library("early"), MAIN, last, linker=linker).runs() == "early"


def test_library_that_host_code_cannot_import_from_loses():
    line = MAIN, library("device", host_code=False), library("both")
    assert link(*line).runs() == "device"
    assert link(*line, imports=["scale"]).runs() == "both"


def test_each_target_is_bound_by_itself_to_the_code_that_serves_it_best():
    main = obj("main.o", kernel("K", "scale"), targets=[JIT, CPU, SM_90])
    both = p.joined(scale("portable"), scale("native", targets=[CPU]), scale("80", targets=[SM_80]))
    for holder in (both, archive("lib.a", both), shared("lib.so", both)):
        made = link(main, holder)
        assert [made.runs("K", t) for t in (JIT, CPU, SM_90)] == ["portable", "native", "80"]


def test_library_falls_back_on_portable_code_for_what_its_native_code_lacks():
    both = shared("lib.so", scale("portable"), obj("other.o", function("other"), targets=[CPU]))
    assert (
        link(obj("main.o", kernel("K", "scale"), targets=[CPU]), both).runs("K", CPU) == "portable"
    )


def test_kernel_belongs_to_the_first_file_that_has_it():
    made = link(obj("one.o", kernel("K")), obj("two.o", kernel("K"), kernel("Other")))
    assert made.origins()["K"] == "one.o"


@pytest.mark.parametrize(
    ("fields", "origin"),
    [
        ({}, "main.o"),
        ({"has_local_state": True}, "first.o"),
        ({"indirect": True}, "first.o"),
        ({"state": summary.STATE}, "first.o"),
    ],
)
def test_equal_inline_copy_stands_in_for_the_first_unless_its_identity_matters(fields, origin):
    same = p.inline("scale", **fields)
    made = link(obj("first.o", same), obj("main.o", kernel("K", "scale"), same))
    assert made.origins()["scale"] == origin


@pytest.mark.parametrize("linker", LINKERS)
def test_member_that_is_not_needed_overrides_nothing(linker):
    main = obj("main.o", kernel("K", "scale", "other"), p.weak("other", body="ours"))
    unneeded = archive("lib.a", obj("m.o", function("scale"), function("other")))
    for made in (
        link(main, scale("rival"), unneeded, linker=linker),
        link(main, library("rival"), unneeded, linker=linker),
        link(main, unneeded, scale("rival", p.weak), linker=linker, defines=["scale"]),
        link(main, unneeded, library("rival"), linker=linker, imports=["scale"]),
    ):
        assert made.runs() == "rival ours"


@pytest.mark.parametrize("linker", LINKERS)
def test_earlier_archive_beats_a_later_weak_definition_with_lld_and_mold(linker):
    made = link(member("strong"), MAIN, scale("weak", p.weak), linker=linker)
    assert made.runs() == ("strong" if linker in ("lld", "mold") else "weak")


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize(("make", "winner"), [(p.weak, "passed"), (function, "back")])
def test_member_that_the_linker_goes_back_for_is_loaded_in_its_turn(linker, make, winner):
    back = archive("liba.a", taken(scale("back", make), Turn(1, 2, 0)))
    passed = archive("libb.a", taken(scale("passed", p.weak), 1))
    assert link(back, passed, MAIN, linker=linker, defines=["scale"]).runs() == winner


def test_with_no_linker_to_ask_host_code_needs_nothing_and_every_library_stays():
    assert link(MAIN, member("a"), scale("b", p.weak), linker=None).runs() == "a"
    assert link(MAIN, member("a"), library("b"), linker=None).runs() == "a"
    early = library("early")._replace(as_needed=True)
    assert link(early, MAIN, library("late"), linker=None).runs() == "early"
    assert link(obj("main.o", kernel("K", "builtin"), targets=[CPU]), linker=None).findings == []


@pytest.mark.parametrize(
    ("linker", "winner"), [("bfd", "early"), ("lld", "early"), ("mold", "late")]
)
def test_among_weak_definitions_in_device_only_members_load_order_wins_except_with_mold(
    linker, winner
):
    late = obj("late.o", function("second"), p.weak("scale", body="late"))
    early = obj("early.o", function("first", "second", "scale"), p.weak("scale", body="early"))
    made = link(obj("main.o", kernel("K", "first")), archive("lib.a", late, early), linker=linker)
    assert made.runs() == f"first second {winner}"


def test_plan_lists_every_object_of_the_host_link():
    made = link(obj("main.o", kernel("K")), scale("idle"))
    assert [each.label for each in made.plan.sources] == ["main.o", "idle.o"]


@pytest.mark.parametrize("linker", LINKERS)
def test_member_with_a_static_namesake_is_not_taken(linker):
    main = obj("main.o", kernel("K", "scale", "other"), p.weak("other", body="ours"))
    private = archive("lib.a", obj("m.o", p.static("scale"), function("other")))
    for line in ((main, private), (private, main)):
        assert link(*line, linker=linker).runs() == "undefined:scale ours"


def test_members_are_searched_if_host_code_imports_from_a_library_without_device_code():
    assert link(member("early"), MAIN, member("late"), imports=["scale"]).runs() == "late"


def test_export_with_two_definitions_is_an_error_though_nothing_calls_it():
    made = link(scale("a"), scale("b"), kind=OutputKind.SHARED_LIBRARY)
    assert made.finding("duplicate-device-symbol").symbol == "scale"


@pytest.mark.parametrize("linker", LINKERS)
def test_member_of_an_archive_that_comes_too_early_overrides_like_any_other(linker):
    main = obj("main.o", kernel("K", "other", "scale"), p.weak("other", body="ours"))
    early = archive("lib.a", obj("m.o", function("scale"), function("other")))
    assert link(early, main, linker=linker).runs() == "other scale"


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_member_is_not_taken_because_its_neighbour_is(linker):
    main = obj("main.o", kernel("K", "scale"), p.weak("scale", body="ours"))
    members = scale("left"), taken(obj("m.o", function("other")))
    assert link(main, archive("lib.a", *members), linker=linker).runs() == "ours"


def test_mold_takes_a_merged_member_for_its_strong_definition():
    merged = archive("lib.a", p.joined(scale("also weak", p.weak), scale("strong")))
    assert link(MAIN, scale("weak", p.weak), merged, linker="mold").runs() == "strong"
