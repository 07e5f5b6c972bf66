"""What a library offers to its consumers, and how their kernels get it."""

import pytest
from support import plans as p
from support.plans import AMD, CPU, JIT, archive, function, kernel, link, obj, shared
from syclink import summary
from syclink.plan.request import OutputKind

MAIN = obj("main.o", kernel("K", "scale"))
CALLS_OUTER = obj("main.o", kernel("K", "outer"))
OUTER = obj("outer.o", function("outer", "scale"), function("scale", body="theirs"))
LIBRARY = {"kind": OutputKind.SHARED_LIBRARY}
HIDINGS = ["bitcode", "linker", "bitcode, old", "linker, old"]


def scale(body="scale", targets=(JIT,), **fields):
    return obj(f"{body}.o", function("scale", body=body, **fields), targets=targets)


def offer(*line, target=JIT, **choices):
    return shared("lib.so", *line, **choices).interface.offers[target]


def from_first_release(library):
    """Its interface does not say which exports are hidden."""
    offers = {t: each._replace(hidden=None) for t, each in library.interface.offers.items()}
    return library._replace(interface=library.interface._replace(offers=offers))


def hiding(how, **choices):
    hides = ["scale"] * how.startswith("linker")
    library = shared("libA.so", scale("hidden", hidden=not hides), hides=hides, **choices)
    return from_first_release(library) if how.endswith("old") else library


@pytest.mark.parametrize(
    ("how", "choices"),
    [
        *((how, {}) for how in HIDINGS),
        *((how, {"stripped": True}) for how in HIDINGS[:3]),
        *((how, {"host_code": False}) for how in HIDINGS[:3]),
    ],
)
def test_hidden_function_loses_to_a_visible_one_and_else_serves_with_a_warning(how, choices):
    library = hiding(how, **choices)
    for visible in (shared("libB.so", scale("visible")), archive("libB.a", scale("visible"))):
        for made in (link(MAIN, library, visible), link(visible, MAIN, library)):
            assert (made.runs(), made.findings) == ("visible", [])
    made = link(MAIN, library, shared("libB.so", scale("later", hidden=True)))
    assert made.runs() == "hidden"
    assert made.finding("hidden-device-function").files == ("main.o", "libA.so")


def test_stripped_old_library_that_may_hide_a_function_serves_last_and_quietly():
    unsure = hiding("linker, old", stripped=True)
    visible = shared("libB.so", scale("visible"), host_code=False, stripped=True)
    assert link(MAIN, unsure, visible).runs() == "visible"
    assert (
        link(MAIN, from_first_release(visible._replace(host_code=())), unsure).runs() == "visible"
    )
    line = MAIN, unsure, archive("lib.a", scale("member"))
    assert link(*line).runs() == link(*line, imports=["scale"]).runs() == "member"
    assert (link(MAIN, unsure).runs(), link(MAIN, unsure).findings) == ("hidden", [])


def test_amd_bitcode_hides_nothing_but_another_targets_can():
    amd = scale(targets=[AMD], hidden=True)
    assert offer(amd, target=AMD).hidden == set()
    assert offer(p.joined(amd, scale(hidden=True)), target=AMD).hidden == {"scale"}
    assert offer(scale(), archive("unused.a", scale(hidden=True))).hidden == set()


def test_hidden_functions_can_be_left_out_of_the_interface():
    library = shared("lib.so", OUTER, hides=["scale"], hidden_exports=False)
    assert library.interface.offers[JIT].hidden == set()
    assert link(CALLS_OUTER, library).runs() == "outer theirs"
    assert link(MAIN, library).findings == ["undefined-device-symbol"]


def test_interface_has_the_sycl_external_functions_and_no_kernels():
    items = function("a"), p.weak("b"), p.inline("c", marked=True), p.static("d"), p.unmarked("e")
    library = shared("lib.so", obj("a.o", *items, function("v", indirect=True), kernel("K")))
    assert sorted(library.interface.offers[JIT].exports) == ["a", "b"]
    assert sorted(dict(library.summaries)[JIT].symbols) == ["a", "b"]
    assert link(scale(), MAIN).plan.exports == {}


def test_library_has_either_an_interface_or_a_kernel_record():
    plan = link(MAIN, scale(), **LIBRARY).plan
    assert (list(plan.exports[JIT].offer.kernels), plan.record) == (["K"], {})
    plan = link(MAIN, scale(), device_interface=False, **LIBRARY).plan
    assert (list(plan.record[JIT].kernels), plan.exports) == (["K"], {})
    assert not plan.record[JIT].runtime
    assert link(obj("a.o", p.static("f")), **LIBRARY).plan.exports == {}
    assert link(obj("a.o", kernel("K")), **LIBRARY).plan.exports[JIT].code is None


def test_library_exports_the_definition_that_its_link_chose():
    library = shared("lib.so", obj("weak.o", p.weak("scale")), scale("strong"))
    assert link(MAIN, library).runs() == "strong"


def test_member_that_only_device_code_needs_exports_its_sound_functions():
    items = function("scale"), function("beside"), function("broken", "absent")
    member = obj("m.o", *items, function("counting", "count"), p.device_global("count"))
    assert sorted(offer(MAIN, archive("lib.a", member)).exports) == ["beside", "scale"]


@pytest.mark.parametrize("split", p.SPLITS)
def test_copied_code_keeps_its_own_callee(split):
    own = obj("own.o", kernel("Own", "scale"), function("scale", body="ours"))
    made = link(CALLS_OUTER, own, shared("lib.so", OUTER), split=split)
    assert (made.runs("K"), made.runs("Own"), made.findings) == ("outer theirs", "ours", [])


def test_consumer_needs_only_the_libraries_that_it_calls_directly():
    inner = shared("libinner.so", scale())
    outer = shared("libouter.so", obj("outer.o", function("outer", "scale")), inner)
    made = link(CALLS_OUTER, outer)
    assert (made.runs(), made.findings) == ("outer scale", [])
    assert link(MAIN, outer).findings == ["undefined-device-symbol"]


def test_member_serves_a_reference_that_only_copied_code_has():
    library = shared("lib.so", obj("outer.o", function("outer", "__hook")))
    hook = obj("hook.o", function("__hook", "more")), obj("more.o", function("more"))
    assert link(CALLS_OUTER, library, archive("lib.a", *hook)).runs() == "outer __hook more"


def test_consumer_refers_to_the_guards_of_what_it_copies():
    library = shared("lib.so", OUTER)
    made = link(CALLS_OUTER, library, obj("idle.o", function("idle", "scale")))
    guard = library.interface.offers[JIT].exports["outer"]
    assert guard.startswith("__syclink_guard_outer_")
    assert made.plan.guards_used == list(made.unit("K").guards) == [guard]
    assert [(c.symbol, c.linking) for c in made.plan.calls] == [("outer", "copy")]
    assert (made.unit("K").imports, made.unit("K").split, made.plan.notes) == ((), "auto", ())


def test_guard_changes_with_the_code_reached_the_target_and_the_soname_alone():
    def guard(*more, body="a", target=JIT, label="lib.so", **choices):
        outer = obj("outer.o", function("outer", "scale"), *more, targets=[target])
        library = shared(label, outer, scale(body, [target]), **choices)
        return library.interface.offers[target].exports["outer"]

    assert guard() == guard(kernel("K"), function("other")) == guard(label="build/lib.so.2")
    assert guard(soname="libx.so.1") == guard(label="other.so", soname="libx.so.1")
    others = guard(body="b"), guard(target=CPU), guard(label="other.so"), guard(soname="lib.so.1")
    assert len({guard(), *others}) == 5


@pytest.mark.parametrize(("in_library", "in_consumer"), [(False, True), (True, False)])
def test_either_side_turns_guards_off(in_library, in_consumer):
    made = link(MAIN, shared("lib.so", scale(), guards=in_library), guards=in_consumer)
    assert (made.plan.guards_used, made.unit("K").guards, made.findings) == ([], (), [])
    assert link(scale(), guards=False, **LIBRARY).plan.guards_exported == []


def test_library_that_hides_its_guards_is_reported_once():
    library = shared("lib.so", OUTER)._replace(exported={"outer", "scale"})
    made = link(obj("main.o", kernel("K", "outer", "scale")), library)
    assert made.finding("unguarded-copy").files == ("lib.so",)
    assert made.plan.guards_used == []


@pytest.mark.parametrize(("split", "used"), [("auto", "off"), ("per_kernel", "per_kernel")])
def test_runtime_linking_imports_and_needs_no_guard(split, used):
    library = shared("lib.so", scale(), linking="runtime")
    made = link(MAIN, obj("other.o", kernel("Other")), library, linking="runtime", split=split)
    unit = made.unit("K")
    assert (made.runs(), unit.imports, unit.split) == ("undefined:scale", ("scale",), used)
    assert (made.units(), made.plan.guards_used, made.plan.notes) == (["K", "Other"], [], ())
    assert link(MAIN, library).runs() == "scale"


@pytest.mark.parametrize(
    ("items", "target", "linking", "reason"),
    [
        ([function("scale")], CPU, "runtime", "it is not SPIR-V"),
        ([function("scale")], JIT, "copy", "not linked with --shared-linking runtime"),
        ([p.variable("scale")], JIT, "runtime", "not variables"),
        ([function("scale", is_alias=True)], JIT, "runtime", "aliases"),
        ([function("scale", "g"), p.device_global("g")], JIT, "runtime", "share a variable"),
    ],
)
def test_what_the_runtime_cannot_link_is_copied_with_a_note(items, target, linking, reason):
    source = obj("a.o", *items, targets=[target])
    assert link(source, linking=linking, **LIBRARY).plan.units == []
    main = obj("main.o", kernel("K", "scale"), targets=[target])
    made = link(main, shared("lib.so", source, linking=linking), linking="runtime")
    assert made.origins("K", target)["scale"] == "lib.so"
    assert [reason in note for note in made.plan.notes] == [True]


def test_runtime_is_not_left_to_choose_between_libraries():
    five, three = (shared(f"lib{n}.so", scale(n), linking="runtime") for n in "53")
    assert link(MAIN, five, three, linking="runtime").runs() == "5"
    for_copying = shared("lib3.so", scale("3"))
    assert link(MAIN, five, for_copying, linking="runtime").unit("K").imports == ("scale",)


def test_library_for_runtime_linking_has_one_image_of_exports_where_the_target_allows():
    source = obj("a.o", function("b"), function("a"), targets=[JIT, CPU])
    plan = link(source, linking="runtime", **LIBRARY).plan
    assert [(u.name, u.exports, u.split) for u in plan.units] == [
        ("spir64/exports", ("a", "b"), "off")
    ]
    assert {t: each.offer.runtime for t, each in plan.exports.items()} == {JIT: True, CPU: False}
    assert plan.notes == ("spir64_x86_64 is exported for copying only: it is not SPIR-V",)
    assert link(source, **LIBRARY).plan.notes == ()
    assert not offer(obj("a.o", kernel("K")), linking="runtime").runtime


def test_library_from_plain_icpx_is_linked_by_the_runtime_unless_it_has_state():
    plain = p.Shared("lib.so", image_exports={JIT: {"scale": ""}, p.SM_80: {"scale": ""}})
    made = link(MAIN, p.Shared("libother.so"), plain)
    assert (made.unit("K").imports, made.findings) == (("scale",), [])
    assert made.plan.calls[0].library.label == "lib.so"
    on_gpu = obj("main.o", kernel("K", "scale"), targets=[p.SM_80])
    assert link(on_gpu, plain).findings == ["undefined-device-symbol"]
    counting = plain._replace(image_exports={JIT: {"scale": "count"}})
    found = link(MAIN, counting).finding("shared-device-state")
    assert (found.symbol, dict(found.details)["fix"]) == ("count", "link lib.so with Syclink")


def table_link(ours, hides=(), **fields):
    """The kernel uses its own `table`, and a library's function uses the library's."""
    table = p.variable("table", **{"linkage": "weak_odr"} | fields)
    library = shared("lib.so", obj("a.o", function("at", "table"), table), hides=hides)
    own = p.variable("table", body=ours, linkage="weak_odr")
    return link(obj("main.o", kernel("K", "at", "table"), own), library)


def test_copied_constant_is_merged_only_with_the_same_entity():
    assert table_link("table").runs() == "at table"
    assert table_link("table").unit("K").code.constants == {"table"}
    assert table_link("table", marked=False).runs() == "at table"
    assert table_link("ours").runs() == "at ours table"
    assert table_link("table", hides=["table"]).runs() == "at table table"
    assert table_link("table", hidden=True, marked=False).runs() == "at table table"
    assert table_link("table", linkage=summary.INTERNAL).runs() == "at table table"


def test_copied_work_group_variable_is_always_merged():
    code = table_link("ours", is_work_group=True).unit("K").code
    assert (code.shared, code.constants) == ({"table"}, set())


def test_guard_is_the_same_however_the_code_is_divided_among_files():
    apart = obj("outer.o", function("outer", "scale")), scale("theirs")
    assert offer(*apart).exports == offer(OUTER).exports


def test_export_that_the_interfaces_bitcode_does_not_define_is_not_used():
    library = shared("lib.so", scale())._replace(summaries=obj("a.o", p.static("scale")).summaries)
    assert link(MAIN, library).findings == ["undefined-device-symbol"]


def test_only_the_copied_variables_that_a_unit_reaches_are_merged_in_it():
    library = shared("lib.so", obj("a.o", function("at", "table"), p.variable("table")))
    main = obj("main.o", kernel("K", "own", weight=100_000), p.variable("own"))
    made = link(main, obj("other.o", kernel("Other", "at")), library)
    assert made.unit("K").code == link(main).unit("K").code
    assert (made.unit("K").code.constants, made.unit("Other").code.constants) == (set(), {"table"})


def test_calls_of_a_function_that_is_not_linked_are_not_the_outputs():
    member = obj("m.o", function("scale"), function("broken", "absent", "outer"))
    line = MAIN, archive("lib.a", member), shared("libouter.so", OUTER)
    plan = link(*line, linking="runtime", **LIBRARY).plan
    assert (plan.calls, plan.notes, plan.findings) == ((), (), ())


def test_constant_is_merged_though_another_library_hides_its_namesake():
    source = obj("a.o", function("scale", "table"), p.variable("table"))
    hiding = shared("libother.so", obj("b.o", p.variable("table")), hides=["table"])
    assert link(MAIN, shared("lib.so", source), hiding).unit("K").code.constants == {"table"}


def test_runtime_does_not_link_portable_code_to_machine_code():
    main = obj("main.o", kernel("K", "scale"), targets=[p.PVC])
    made = link(main, shared("lib.so", scale(), linking="runtime"), linking="runtime")
    assert made.runs("K", p.PVC) == "scale"
