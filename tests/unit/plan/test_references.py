"""Calls that have no definition, and the call chains that lead to them."""

import pytest
from support import plans as p
from support.plans import AMD, CPU, JIT, SM_80, archive, function, kernel, link, obj, shared
from syclink import summary
from syclink.formats.images.launch import Start
from syclink.formats.images.rivals import Rivalry
from syclink.plan.request import OutputKind
from syclink.plan.showing import explain

UNDEFINED = "undefined-device-symbol"
BALLOT = "_Z29__spirv_GroupNonUniformBallotjb"


def calling(name, target=JIT):
    return obj("main.o", kernel("K", name), targets=[target])


def details(made, name=UNDEFINED):
    return dict(made.finding(name).details)


@pytest.mark.parametrize(
    ("name", "target", "findings"),
    [
        ("absent", JIT, [UNDEFINED]),
        ("absent", SM_80, [UNDEFINED]),
        ("sinf", JIT, []),
        ("llvm.memcpy", SM_80, []),
        ("_Z13get_global_idj", JIT, []),
        ("__spirv_Unknown", JIT, []),
        ("__spirv_Known", SM_80, []),
        ("__spirv_Unknown", SM_80, ["missing-builtin"]),
        (BALLOT, SM_80, ["missing-builtin"]),
        (BALLOT, AMD, []),
        ("__memcpy_chk", JIT, ["cpu-only-call"]),
        ("__memcpy_chk", CPU, []),
        ("__memcpy_chk", SM_80, [UNDEFINED]),
        ("__known_chk", JIT, []),
    ],
)
def test_only_what_the_toolchain_supplies_needs_no_definition(name, target, findings):
    made = link(calling(name, target))
    assert made.findings == findings
    assert [(each.symbol, each.files) for each in made.plan.findings if findings] == [
        (name, ("main.o",))
    ] * len(findings)
    assert made.unit("K", target).may_lack == (name,) * len(findings)


def test_each_symbol_is_reported_once_by_a_shortest_chain():
    main = obj("main.o", kernel("K", "long", "short"), kernel("Again", "absent"))
    helpers = function("long", "short"), function("short", "absent", "short")
    made = link(main, obj("f.o", *helpers, function("unused", "missing")))
    assert details(made)["needed by"] == "kernel K (main.o) -> short -> absent"
    assert "found in" not in details(made)
    assert "--allow" not in details(made)["fix"]


def test_message_says_where_the_function_is_for_other_targets():
    portable = obj("f.o", function("f"))
    private = obj("private.o", p.static("f"), targets=[SM_80])
    others = obj("g.o", function("g")), shared("libg.so", obj("g.o", function("g")))
    for holder, label in ((portable, "f.o"), (shared("lib.so", portable), "lib.so")):
        made = link(calling("f", SM_80), private, *others, holder)
        assert details(made)["found in"] == f"{label}, for spir64 only"
        assert made.plan.findings[0].files == ("main.o", label)


def test_message_says_if_a_library_has_only_host_code():
    plain = p.Shared("libplain.so", exported={"f", "atomic_mine"})
    made = link(calling("f"), p.Shared("libother.so"), plain)
    assert made.finding("no-device-interface").files == ("main.o", "libplain.so")
    ours = shared("lib.so", obj("g.o", function("g")))._replace(exported={"f"})
    assert details(link(calling("f"), ours))["found in"] == "lib.so, for the host only"
    assert "--allow" in details(link(calling("atomic_mine"), plain))["fix"]
    assert "sycl::stream" in details(link(calling("puts")))["fix"]


def test_unknown_function_is_left_to_an_intel_backend_unless_it_is_the_users():
    main = calling("mystery", CPU)
    made = link(main)
    unit = made.unit("K", CPU)
    assert (made.findings, unit.unknown_builtins, unit.may_lack) == ([], ("mystery",), ())
    assert ["mystery" in note for note in made.plan.notes] == [True]
    assert link(main, mentions=["mystery"]).findings == [UNDEFINED]
    assert link(main, obj("f.o", function("mystery"), targets=[SM_80])).findings == [UNDEFINED]
    libraries = p.Shared("libother.so"), p.Shared("lib.so", exported={"mystery"})
    assert link(main, *libraries).findings == ["no-device-interface"]
    table = p.variable("mystery", linkage=summary.DECLARED)
    assert link(obj("main.o", kernel("K", "mystery"), table, targets=[CPU])).findings == [UNDEFINED]


def test_export_may_call_no_unknown_function_but_intels_extensions():
    def exporting(callee):
        source = obj("a.o", function("f", callee), targets=[CPU])
        return link(source, kind=OutputKind.SHARED_LIBRARY)

    assert details(exporting("mystery"))["needed by"] == "export f (a.o) -> mystery"
    assert exporting("intel_mystery").findings == []


def test_fallback_is_linked_only_if_the_program_lacks_the_builtin():
    made = link(calling(BALLOT, AMD))
    assert made.unit("K", AMD).code.fallbacks == (BALLOT,)
    assert ["fallback" in note for note in made.plan.notes] == [True]
    own = archive("lib.a", obj("own.o", function(BALLOT), targets=[AMD]))
    assert link(calling(BALLOT, AMD), own).unit("K", AMD).code.fallbacks == ()


def test_hidden_function_does_not_replace_a_standard_one():
    library = shared(
        "lib.so", obj("a.o", function("sinf"), function("__own")), hides=["sinf", "__own"]
    )
    assert link(calling("sinf"), library).plan.calls == ()
    assert link(calling("__own"), library).findings == ["hidden-device-function"]


def test_what_an_appending_list_names_is_linked_and_checked_except_kernels():
    listed = p.variable("llvm.used", "kept", "Other", linkage=summary.PINNED)
    main = obj("main.o", kernel("K"), kernel("Other", weight=100_000), listed)
    deeper = p.variable("llvm.compiler.used", "absent", linkage=summary.PINNED)
    made = link(main, obj("kept.o", function("kept"), deeper), split="per_kernel")
    assert made.origins() == {"K": "main.o", "kept": "kept.o"}
    assert made.finding(UNDEFINED).symbol == "absent"


def test_symbol_that_a_built_image_lacks_is_traced_through_its_unit():
    main = obj("main.o", kernel("K", "own"), p.static("own", "f"), p.weak("f", "__other"))
    made = link(obj("f.o", function("f", "__lost", "f")), main)

    def explained(symbol, unit=None):
        return explain.undefined_in_image(symbol, unit or made.unit("K"), made.facts.summary)

    found = explained("__lost")
    assert dict(found.details)["needed by"] == "kernel K (main.o) -> own -> f -> __lost"
    assert (found.name, found.symbol, found.files) == (UNDEFINED, "__lost", ("main.o",))
    assert "SYCL_EXTERNAL" in dict(found.details)["fix"]
    assert "sycl::stream" in dict(explained("puts").details)["fix"]
    assert "the compiler added" in dict(explained("__other").details)["needed by"]
    assert explained("__other").files == ("f.o",)
    assert "virtual" not in explained("f").message
    line = obj("f.o", function("f", "g")), archive("lib.a", obj("g.o", p.unmarked("g", "__lost")))
    made = link(*line, kind=OutputKind.SHARED_LIBRARY, linking="runtime")
    needed_by = dict(explained("__lost", made.plan.units[0]).details)["needed by"]
    assert needed_by == "export f (f.o) -> g -> __lost"


def test_virtual_function_that_a_built_image_lacks_is_known_under_its_new_name():
    made = link(obj("a.o", kernel("K", "v"), function("v", indirect=True)))
    unit = made.unit("K")
    found = explain.undefined_in_image(f"v{unit.code.suffix}", unit, made.facts.summary)
    assert (found.symbol, "virtual function v" in found.message) == ("v", True)


@pytest.mark.parametrize(
    ("own", "helpers", "why"),
    [
        (("fp64",), ("fp16",), "the aspects that it uses (fp64)"),
        ((), ("fp16",), "the aspects that it uses (fp16)"),
        ((), (), "what it requires"),
    ],
)
def test_dropped_kernel_is_explained_by_its_aspects_or_its_helpers(own, helpers, why):
    def needing(name, aspects):
        item = kernel(name, "f")
        return item._replace(symbol=item.symbol._replace(aspects=aspects))

    items = needing("K", own), needing("Other", ("atomic64",)), function("f", aspects=helpers)
    made = link(obj("a.o", *items))
    unit = made.unit("K")
    found = explain.dropped_kernel(*unit.kernels[0], unit, made.facts.summary)
    assert (found.name, found.symbol, found.files) == ("kernel-dropped", "K", ("a.o",))
    assert dict(found.details)["why"].endswith(why)


@pytest.mark.parametrize(
    ("start", "name"), [(Start.RUNS, "unmerged-images"), (Start.THROWS, "rival-images")]
)
def test_unmerged_images_are_an_error_if_a_gpu_could_not_run_its_image(start, name):
    [batch] = link(obj("a.o", kernel("K"), targets=[SM_80, p.SM_90])).plan.batches
    found = explain.unmerged_images(
        batch, Rivalry("sm_80", "sm_90", "a rule", start, ["K", "Added"])
    )
    assert (found.name, found.files) == (name, ("a.o",))
