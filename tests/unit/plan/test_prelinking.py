"""Code that is linked already gives what its objects would give, or the link stops."""

import itertools

import pytest
from support import plans as p
from support.plans import CPU, JIT, SM_80, archive, function, kernel, link, obj, shared, taken
from syclink import summary
from syclink.formats.images.symbols import ImageSymbols
from syclink.formats.stored.prelinked import Member
from syclink.plan.checks.images import faults_in
from syclink.plan.request import OutputKind

MISMATCH = "prelinked-mismatch"
CALLER = taken(obj("caller.o", kernel("K", "hook")))
VIRTUAL = {"unsplittable": summary.VIRTUAL_FUNCTIONS}
K = "_ZTS1K"


def hook(body, make=function, *uses):
    return obj(f"{body}.o", make("hook", *uses, body=body))


def stops(*line, **choices):
    findings = link(*line, **choices).findings
    assert findings in ([], [MISMATCH])
    return bool(findings)


ARCHIVES = {
    "weak, beside the kernel": [taken(obj("a.o", kernel("K", "hook"), p.weak("hook", body="old")))],
    "strong, in a member that device code needs": [CALLER, hook("old")],
    "weak, in a member that device code needs": [CALLER, hook("old", p.weak)],
    "weak, in a member that host code needs": [CALLER, taken(hook("old", p.weak), 1)],
    "behind another function": [
        taken(obj("a.o", kernel("K", "outer"), function("outer", "hook"))),
        hook("old"),
    ],
    "static": [taken(obj("a.o", kernel("K", "hook"), p.static("hook", body="old")))],
}


@pytest.mark.parametrize("members", ARCHIVES)
@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_link_stops_exactly_if_the_ordinary_archive_would_run_other_code(members, linker):
    ordinary = archive("lib.a", *ARCHIVES[members])
    prelinked, alone = p.prelinked(ordinary), link(ordinary).runs()
    assert (stops(prelinked), link(prelinked).units()) == (False, [])
    for body, make in itertools.product(["old", "new"], [function, p.weak]):
        own = hook(body, make)
        for rival, step in itertools.product([own, archive("libown.a", own)], [1, -1]):
            differs = link(*[rival, ordinary][::step], linker=linker).runs() != alone
            stopped = stops(*[rival, prelinked][::step], linker=linker)
            # With mold it also stops for a rival in a member that nothing would take.
            may_stop = (
                linker == "mold" and rival is not own and members.endswith("beside the kernel")
            )
            assert stopped == differs or (stopped and may_stop)


def test_mismatch_names_both_files_once_for_each_archive():
    again = taken(obj("again.o", kernel("Again", "hook")))
    library = p.prelinked(archive("lib.a", CALLER, again, hook("old")))
    found = link(hook("new"), library).finding(MISMATCH)
    assert (found.files, found.symbol) == (("lib.a(caller.o)", "new.o"), "hook")
    assert "with other code for hook" in found.message
    assert "prelink the archive again" in dict(found.details)["fix"]


def test_each_member_has_its_own_unit_and_record():
    members = [taken(obj(f"{n}.o", kernel(f"K{n}"))) for n in range(12)]
    made = link(archive("lib.a", *members), kind=OutputKind.PRELINKED_ARCHIVE)
    assert sorted([*unit.record.kernels] for unit in made.plan.units) == sorted(
        [f"K{n}"] for n in range(12)
    )
    assert link(*members).plan.units[0].record is None


def test_weak_reference_that_the_program_defines():
    member = taken(obj("a.o", kernel("K", "hook"), p.weak_reference("hook")))
    library = p.prelinked(archive("lib.a", member))
    assert not stops(library)
    assert "no definition of hook" in link(hook("own"), library).finding(MISMATCH).message
    assert stops(library, shared("libhook.so", hook("own")))


def test_inline_function_may_be_compiled_in_another_way_but_not_replaced():
    member = taken(obj("a.o", kernel("K", "hook"), p.inline("hook", body="-O2")))
    library = p.prelinked(archive("lib.a", member))
    assert not stops(hook("-O0", p.inline), library)
    assert stops(hook("new"), library)
    assert stops(hook("new", p.unmarked), library)
    assert stops(hook("new", p.weak), library)


def test_function_without_sycl_external_still_beats_a_weak_one():
    member = taken(obj("a.o", kernel("K", "hook"), p.unmarked("hook", body="old")))
    library = p.prelinked(archive("lib.a", member))
    assert not stops(hook("new", p.weak), library)
    assert not stops(library, shared("libhook.so", hook("new")))
    assert stops(hook("new"), library)


def test_static_library_that_changed():
    library = p.prelinked(archive("lib.a", CALLER), archive("libhook.a", hook("old")))
    assert not stops(library, archive("libhook.a", hook("old")))
    assert stops(library, archive("libhook.a", hook("new")))
    assert stops(library, archive("libhook.a", hook("new", p.weak)))
    assert stops(library, p.prelinked(archive("libhook.a", hook("new"))))
    assert stops(library, shared("libhook.so", hook("new")))
    assert stops(library, archive("libhook.a", hook("new")._replace(prelinked=Member())))


@pytest.mark.parametrize("guards", [True, False])
def test_shared_library_that_changed(guards):
    def code(body="old", deeper="old"):
        return obj("hook.o", function("hook", "deeper", body=body), function("deeper", body=deeper))

    library = p.prelinked(archive("lib.a", CALLER), shared("libhook.so", code()))
    for form in (lambda each: shared("libhook.so", each, guards=guards), lambda each: each):
        assert not stops(library, form(code()))
        assert stops(library, form(code(body="new")))
        assert stops(library, form(code(deeper="new")))
    # The copy keeps the library's callee.
    assert not stops(obj("own.o", function("deeper")), library, shared("libhook.so", code()))


def test_call_that_was_left_to_the_runtime_may_get_any_library_but_no_object():
    old, new = (shared("libhook.so", hook(body), linking="runtime") for body in ("old", "new"))
    library = p.prelinked(archive("lib.a", CALLER), old, linking="runtime")
    assert (stops(library, new), stops(hook("old"), library)) == (False, True)


def test_consumer_calls_the_functions_of_a_prelinked_archive():
    library = p.prelinked(archive("lib.a", CALLER, hook("old")))
    made = link(obj("main.o", kernel("Mine", "hook")), library)
    assert (made.units(), made.runs("Mine"), made.findings) == (["Mine"], "old", [])


def test_archive_of_the_first_format_is_taken_to_call_all_its_functions():
    [member] = p.prelinked(archive("lib.a", *ARCHIVES["weak, beside the kernel"])).members
    old = archive("lib.a", member._replace(prelinked=Member()))
    assert (stops(old), stops(hook("new"), old)) == (False, True)
    other = archive("other.a", taken(hook("new"))._replace(prelinked=Member()))
    assert stops(other, old)
    for rival in (obj("own.o", kernel("K")), shared("own.so", obj("own.o", kernel("K")))):
        assert link(rival, old).finding("not-checked").files == (rival.label, "lib.a(a.o)")


def test_state_of_rand_cannot_be_shared_with_an_archive_in_one_image():
    def drawing(name, *uses):
        return obj(f"{name}.o", kernel(name, *uses))

    library = p.prelinked(archive("lib.a", taken(drawing("A", "rand")), drawing("B")))
    assert link(drawing("K", "srand"), library, split="off").finding(MISMATCH).files == ("lib.a",)
    assert not stops(drawing("K", "rand"), library)
    assert not stops(drawing("K", "sinf"), library, split="off")
    quiet = p.prelinked(archive("lib.a", drawing("A", "rand"), taken(drawing("B"))))
    assert not stops(drawing("K", "rand"), quiet, split="off")


@pytest.mark.parametrize(("target", "expected"), [(JIT, False), (CPU, True)])
def test_only_spirv_images_share_virtual_functions(target, expected):
    member, own = (obj(f"{n}.o", kernel(n), targets=[target], **VIRTUAL) for n in "AK")
    library = p.prelinked(archive("lib.a", taken(member)))
    assert (stops(library), stops(own, library)) == (False, expected)


@pytest.mark.parametrize("by_syclink", [True, False])
def test_kernels_of_a_separate_link_are_not_built_again(by_syclink):
    source = obj("a.o", kernel(K))
    images = p.separate_link("images.o", source, by_syclink=by_syclink)
    made = link(source, obj("b.o", kernel("Other")), images)
    assert (made.units(), made.plan.already_linked, made.findings) == (["Other"], {K}, [])
    assert sorted(made.plan.record[JIT].kernels) == ["Other", K]
    assert link(p.finished("a.o", kernel(K)), images).units() == []
    assert link(p.finished("a.o", kernel(K), kernel("More")), images).units() == [f"More {K}"]


def test_separate_link_is_checked_like_an_archive():
    source = obj("a.o", kernel(K, "hook"), p.weak("hook"))
    images = p.separate_link("images.o", source)
    assert not stops(source, images)
    found = link(source, hook("new"), images).finding(MISMATCH)
    assert "-fsycl-link" in dict(found.details)["fix"]


def test_separate_link_answers_for_its_kernels_targets():
    source = obj("a.o", kernel(K), targets=[JIT, SM_80])
    images = p.separate_link("images.o", source, targets=[JIT])
    assert link(source, images).plan.record[SM_80].kernels == {}
    assert link(source, images, targets=[JIT]).findings == []
    for each in (source, obj("a.o", kernel(K))):
        made = link(each, images, targets=[JIT, SM_80])
        assert made.finding("missing-target").files == ("images.o",)
    assert link(source, images, targets=[SM_80]).findings == ["no-matching-target"]


def test_images_from_plain_icpx_are_checked_for_ocloc_options():
    source = obj("a.o", kernel(K))
    for by_syclink, expected in ((False, ["mixed-backend-options"]), (True, [])):
        made = p.separate_link("images.o", source, by_syclink=by_syclink)
        images = (*made.images, made.images[0]._replace(options="-device pvc"))
        assert link(source, made._replace(images=images)).findings == expected


def test_finished_images_are_a_unit_of_their_own_for_each_chosen_target():
    done = p.finished("dir/done.o", kernel("A"), kernel("B"), targets=[JIT, CPU])
    made = link(done, obj("b.o", kernel("K"), targets=[CPU]), targets=[CPU])
    assert (made.plan.targets, made.units(CPU), made.units(JIT)) == ((CPU,), ["A B", "K"], [])
    unit = made.unit("A", CPU)
    assert (unit.name, unit.code.digest) == ("spir64_x86_64/done.o", "dir/done.o")
    assert (unit.finished, made.unit("K", CPU).finished) == (True, False)
    assert (link(done).plan.targets, unit.is_piece) == ((JIT, CPU), False)
    assert [each.name for each in link(p.finished("idle.o")).plan.units] == ["spir64/idle.o"]


def test_inline_function_takes_no_member_of_a_later_archive():
    member = taken(obj("a.o", kernel("K", "hook"), p.inline("hook")))
    assert not stops(p.prelinked(archive("lib.a", member)), archive("libnew.a", hook("new")))


def test_inline_definition_may_not_replace_a_weak_one():
    member = taken(obj("a.o", kernel("K", "hook"), p.weak("hook")))
    assert stops(hook("new", p.inline), p.prelinked(archive("lib.a", member)))


def test_two_archives_need_one_state_of_rand_only_in_split_mode_off():
    line = [p.prelinked(archive(f"{n}.a", taken(obj("a.o", kernel(n, "rand"))))) for n in "AB"]
    assert link(*line).findings == []
    assert link(*line, split="off").findings == [MISMATCH, MISMATCH]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("absent", ["undefined-device-symbol"]), ("__memcpy_chk", ["cpu-only-call"]), ("llvm.x", [])],
)
def test_linked_images_may_leave_undefined_only_what_the_runtime_supplies(name, expected):
    [image] = p.separate_link("images.o", obj("a.o", kernel(K))).images
    found = list(faults_in("images.o", [(image, ImageSymbols(undefined={name}))], "relink"))
    assert [(each.name, each.symbol) for each in found] == [(each, name) for each in expected]
    assert all(("relink" in each.details[-1][1]) == (name == "absent") for each in found)


def test_definition_is_known_by_its_member_since_prelinking_rewrites_the_bitcode():
    caller, member = p.prelinked(archive("lib.a", CALLER, hook("old"))).members
    rewritten = member._replace(summaries=hook("rewritten").summaries)
    assert not stops(archive("lib.a", caller, rewritten))
    rival = p.prelinked(archive("rival.a", taken(hook("new"))))
    assert stops(rival, archive("lib.a", caller, member))


def test_archive_of_the_first_format_may_override_its_own_functions():
    members = p.prelinked(archive("lib.a", CALLER, taken(hook("a")), taken(hook("b", p.weak))))
    assert not stops(archive("lib.a", *(e._replace(prelinked=Member()) for e in members.members)))


def test_separate_link_stops_if_only_a_weaker_definition_is_left():
    source = obj("a.o", kernel(K, "hook"))
    assert stops(source, hook("new", p.weak), p.separate_link("images.o", source, hook("old")))


def test_library_may_have_an_inline_function_compiled_in_another_way():
    old, new, strong = (
        shared("libhook.so", obj("a.o", function("hook", body=body, linkage=linkage)))
        for body, linkage in (("-O2", "weak_odr"), ("-O0", "weak_odr"), ("new", summary.STRONG))
    )
    library = p.prelinked(archive("lib.a", CALLER), old)
    assert (stops(library, new), stops(library, strong)) == (False, True)
    assert stops(p.prelinked(archive("lib.a", CALLER), strong), new)


def test_export_that_calls_rand_needs_no_image_with_an_archives_kernels():
    library = p.prelinked(archive("lib.a", taken(obj("a.o", kernel("A", "rand")))))
    source = obj("f.o", function("f", "rand"))
    assert not stops(source, library, split="off", kind=OutputKind.SHARED_LIBRARY)
