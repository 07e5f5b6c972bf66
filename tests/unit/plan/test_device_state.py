"""A device variable exists once, or the link stops."""

import pytest
from support import plans as p
from support.plans import (
    CPU,
    JIT,
    SM_80,
    archive,
    device_global,
    function,
    kernel,
    link,
    obj,
    shared,
)
from syclink import summary
from syclink.plan.request import OutputKind

STATE = "shared-device-state"
MAIN = obj("main.o", kernel("K", "get"))
SCOPED = device_global("v", image_scope=True, linkage="weak_odr", marked=False)
LIBRARY = {"kind": OutputKind.SHARED_LIBRARY}


def getter(name="get", *more, **fields):
    return obj(f"{name}.o", function(name, "v"), device_global("v", **fields), *more)


def user(name, targets=(JIT,)):
    return obj(f"{name}.o", kernel(name, "v"), SCOPED, targets=targets)


def test_member_that_owns_a_device_global_in_use_joins_the_host_link():
    made = link(MAIN, archive("lib.a", getter()))
    assert [each.label for each in made.plan.host_needs] == ["lib.a(get.o)"]
    assert [each.label for each in made.unit("K").state_owners] == ["lib.a(get.o)"]
    assert made.plan.device_globals == {("v", "4")}
    assert link(MAIN, archive("lib.a", p.taken(getter()))).plan.host_needs == ()
    stateless = obj("m.o", function("get"), device_global("v"))
    assert link(MAIN, archive("lib.a", stateless)).plan.host_needs == ()


def test_device_global_that_no_kernel_uses_gets_storage_beside_its_files_kernels():
    slow = [obj(f"{n}.o", kernel(n, weight=100_000), device_global(f"of {n}")) for n in "AB"]
    alone = obj("v.o", device_global("alone"), device_global("inline", linkage="weak_odr"))
    made = link(*slow, alone)
    assert sorted(made.origins("A")) == ["A", "alone", "of A"]
    assert sorted(made.origins("B")) == ["B", "of B"]
    assert link(alone).plan.units == []
    assert len(link(alone).plan.device_globals) == 2


def test_device_global_in_a_separate_link_gets_no_second_storage():
    source = obj("a.o", kernel("_ZTS1A"), device_global("v"))
    made = link(source, obj("b.o", kernel("K")), p.separate_link("images.o", source))
    assert list(made.origins()) == ["K"]


def test_copy_shares_a_librarys_device_global():
    other = shared("libother.so", obj("f.o", function("f")))
    made = link(MAIN, other, shared("lib.so", getter()))
    assert (made.findings, made.unit("K").code.shared) == ([], {"v"})
    assert [each.label for each in made.plan.state_libraries] == ["lib.so"]
    assert made.plan.device_globals == {("v", "4")}
    plugin = link(MAIN, shared("lib.so", getter()), kind=p.OutputKind.SHARED_LIBRARY)
    assert (made.plan.shares_state, plugin.plan.shares_state) == (False, True)


@pytest.mark.parametrize(
    ("item", "used", "shares"),
    [
        (device_global("v"), "v", False),
        (device_global("v", linkage="weak_odr"), "v", True),
        (device_global("v", linkage="weak_odr"), "sinf", False),
        (SCOPED, "v", False),
    ],
)
def test_only_an_inline_device_global_of_its_own_keeps_a_library_loaded(item, used, shares):
    source = obj("a.o", kernel("K", used), item)
    assert (
        link(source, obj("b.o", kernel("B"), targets=[CPU]), **LIBRARY).plan.shares_state == shares
    )


def test_static_device_global_is_one_variable_through_any_chain_of_libraries():
    inner = shared("libinner.so", getter(linkage=summary.INTERNAL, unique_id="uid_v"))
    outer = shared("libouter.so", obj("outer.o", function("outer", "get")), inner)
    assert outer.interface.offers[JIT].owners == {"uid_v": "libinner.so"}
    made = link(obj("main.o", kernel("K", "get", "outer")), outer, inner)
    assert (made.runs(), made.findings) == ("get outer v get", [])
    [name] = made.unit("K").code.shared
    assert name != "v"


@pytest.mark.parametrize(
    ("theirs", "ours", "hidden_here", "stops"),
    [
        ({}, {}, [], False),
        ({"hidden": True}, {}, [], True),
        ({"linkage": summary.INTERNAL}, {}, [], True),
        ({}, {"hidden": True}, [], True),
        ({}, {"linkage": summary.INTERNAL}, [], True),
        ({}, {}, ["v"], True),
        ({"hidden": True}, {"unique_id": "another"}, [], False),
    ],
)
def test_hidden_device_global_may_not_have_a_namesake(theirs, ours, hidden_here, stops):
    line = MAIN, getter("own", **ours), shared("lib.so", getter(**theirs))
    made = link(*line, hides=hidden_here)
    found = [(each.name, each.files, each.symbol) for each in made.plan.findings]
    assert found == [(STATE, ("lib.so", "own.o"), "v")] * stops


def test_two_libraries_share_a_device_global_only_if_neither_hides_it():
    main = obj("main.o", kernel("K", "one", "two"))
    for hides, findings in (([], []), (["v"], [STATE])):
        libraries = (shared(f"{n}.so", getter(n), hides=hides) for n in ("one", "two"))
        assert link(main, *libraries).findings == findings


@pytest.mark.parametrize("item", [SCOPED, p.variable("v", state=summary.STATE)])
def test_variable_that_is_stored_in_an_image_cannot_be_copied(item):
    source = obj("a.o", function("get", "inner"), p.static("inner", "v"), function("pure"), item)
    found = link(source, **LIBRARY).finding("uncallable-export")
    assert (found.symbol, found.files) == ("get", ("a.o",))
    assert link(source, hides=["get"], **LIBRARY).findings == []
    library = shared("lib.so", source)
    assert library.interface.offers[JIT].uncallable["get"] == "v"
    found = link(MAIN, library).finding(STATE)
    assert (found.symbol, found.files) == ("v", ("main.o", "lib.so"))
    assert "device_image_scope" in dict(found.details)["fix"]
    assert link(obj("main.o", kernel("K", "pure")), library).findings == []


def test_librarys_list_of_its_device_globals_is_left_out_of_a_copy():
    listed = p.variable("llvm.compiler.used", "v", linkage=summary.PINNED)
    source = obj("a.o", function("get"), device_global("v"), listed)
    library = shared("lib.so", source)._replace(summaries=source.summaries)
    [piece] = link(MAIN, library).unit("K").code.copied
    assert (list(piece.keep), piece.dropped) == (["get"], ("llvm.compiler.used",))
    assert link(MAIN, source).unit("K").code.slices[1].dropped == ()


def test_being_in_a_list_is_no_use_of_an_image_scope_variable():
    source = obj(
        "a.o", function("get"), SCOPED, p.variable("llvm.used", "v", linkage=summary.PINNED)
    )
    assert link(MAIN, shared("lib.so", source)._replace(summaries=source.summaries)).findings == []


def test_state_of_rand_cannot_be_shared_with_a_librarys_kernels_in_one_image():
    drawing = obj("a.o", function("get", "rand"))
    library = shared("lib.so", drawing, obj("k.o", kernel("Theirs"), targets=[CPU]))
    assert link(MAIN, library, split="off").finding(STATE).files == ("main.o", "lib.so")
    assert link(MAIN, library).findings == []
    assert link(MAIN, shared("lib.so", drawing), split="off").findings == []
    assert link(MAIN, drawing, p.Shared("libc.so"), library, split="off").findings == []


@pytest.mark.parametrize(
    "other",
    [
        lambda: shared("lib.so", user("B")),
        lambda: shared("lib.so", user("B"), device_interface=False),
        lambda: shared("lib.so", p.finished("b.o", kernel("B", "v"))),
        lambda: p.finished("b.o", kernel("B", "v")),
        lambda: p.prelinked(archive("lib.a", p.taken(user("B")))),
        lambda: p.separate_link("images.o", user("_ZTS1B")),
        lambda: p.separate_link("images.o", user("_ZTS1B"), by_syclink=False),
        lambda: p.Shared("lib.so", code_fields={"read_image_scope": lambda _: {JIT: {"v": ["B"]}}}),
    ],
    ids="library closed library-of-finished finished prelinked separate foreign plain".split(),
)
def test_image_scope_variable_may_not_be_in_other_images_too(other):
    found = link(user("A"), user("C"), other()).finding(STATE)
    assert (found.symbol, "A.o" in found.files, len(found.files)) == ("v", True, 2)
    assert link(obj("a.o", kernel("A")), other()).findings == []


@pytest.mark.parametrize("user_is", ["beside it", "in another member", "absent"])
def test_prelinked_archives_image_scope_variable_does_not_stop_other_kernels(user_is):
    items = [function("get", "v"), device_global("v", image_scope=True)]
    items += {"beside it": [kernel("A", "v")], "absent": [kernel("A")]}.get(user_is, [])
    others = [p.taken(user("B"))] * (user_is == "in another member")
    library = p.prelinked(archive("lib.a", p.taken(obj("get.o", *items)), *others))
    assert link(obj("main.o", kernel("K")), library).findings == []
    assert link(obj("main.o", kernel("K", "get")), library).findings == [STATE]


def test_members_of_a_prelinked_archive_share_their_image_but_not_with_a_caller():
    getting = p.taken(obj("get.o", function("get", "v"), device_global("v", image_scope=True)))
    library = p.prelinked(archive("lib.a", getting, p.taken(user("A")), p.taken(user("B"))))
    assert link(library).findings == []
    assert link(library, p.finished("c.o", kernel("C", "v"))).finding(STATE).files == (
        "c.o",
        "lib.a",
    )
    assert link(MAIN, p.prelinked(archive("lib.a", getting))).findings == [STATE]
    assert link(MAIN, p.prelinked(archive("lib.a", p.taken(getter())))).findings == []


@pytest.mark.parametrize(
    ("one", "other", "doubled"),
    [
        ([JIT, CPU], [JIT, CPU], False),
        ([JIT], [SM_80], False),
        ([JIT, CPU], [CPU], False),
        ([JIT], [CPU], True),
        ([JIT, CPU], [JIT], True),
        ([SM_80, JIT], [p.SM_90, CPU], True),
    ],
)
def test_users_of_an_image_scope_variable_need_one_image_on_each_device(one, other, doubled):
    assert link(user("A", one), user("B", other)).findings.count(STATE) == doubled


def test_record_lists_the_users_of_image_scope_variables_alone():
    ordinary = obj("c.o", kernel("C", "w"), device_global("w"), device_global("idle", True))
    assert link(user("B"), user("A"), ordinary).plan.record[JIT].image_scope == {"v": ["A", "B"]}


def test_overridden_device_global_gets_no_storage():
    linkages = {"A": "weak", "B": summary.STRONG}
    line = (
        obj(f"{name}.o", kernel(name, weight=100_000), device_global("v", linkage=linkage))
        for name, linkage in linkages.items()
    )
    made = link(*line)
    assert (sorted(made.origins("A")), sorted(made.origins("B"))) == (["A"], ["B", "v"])


def test_function_that_uses_an_ordinary_device_global_is_callable():
    made = link(getter(), **LIBRARY)
    assert (made.findings, made.plan.exports[JIT].offer.uncallable) == ([], {})


def test_list_without_device_globals_is_copied():
    listed = p.variable("llvm.compiler.used", "kept", linkage=summary.PINNED)
    source = obj("a.o", function("get"), function("kept"), listed)
    library = shared("lib.so", source)._replace(summaries=source.summaries)
    assert sorted(link(MAIN, library).origins()) == ["K", "get", "kept"]


def test_one_targets_use_of_a_device_global_is_enough_for_the_host_link():
    made = link(MAIN, obj("b.o", kernel("B"), targets=[CPU]), archive("lib.a", getter()))
    assert [each.label for each in made.plan.host_needs] == ["lib.a(get.o)"]


def test_static_device_global_is_hidden_though_its_library_exports_a_namesake():
    library = shared("lib.so", getter(linkage=summary.INTERNAL))
    library = library._replace(exported=library.exported | {"v"})
    assert link(MAIN, getter("own"), library).findings == [STATE]


def test_namesake_in_a_member_that_stays_out_of_the_host_link_is_harmless():
    member = obj("m.o", function("pure"), device_global("v"))
    line = obj("main.o", kernel("K", "get", "pure")), archive("lib.a", member)
    assert link(*line, shared("lib.so", getter(hidden=True))).findings == []


def test_device_global_stays_hidden_when_another_library_passes_it_on():
    inner = shared("libinner.so", getter("inner", hidden=True))
    outer = shared("libouter.so", obj("outer.o", function("get", "inner")), inner)
    assert link(MAIN, getter("own"), outer).findings == [STATE]
