"""The forms in which `syclink plan` shows a plan."""

from support import plans as p
from support.plans import AMD, JIT, archive, function, kernel, link, obj, shared
from syclink.plan.findings import finding
from syclink.plan.request import OutputKind
from syclink.plan.showing import render

BALLOT = "__spirv_GroupNonUniformBallot"


def document():
    """A library that has one of everything, with each guard cut to the word `guard`."""
    main = p.joined(
        obj("main.o", kernel("_ZTS1K", "member", "copied", "imported"), function("_Z3owni")),
        obj("main.o", kernel("_ZTS1K", BALLOT), targets=[AMD]),
    )
    made = link(
        main,
        archive("lib.a", obj("m.o", p.unmarked("member"))),
        shared("libcopy.so", obj("a.o", function("copied"))),
        p.Shared("librun.so", image_exports={JIT: {"imported": ""}}),
        kind=OutputKind.SHARED_LIBRARY,
    )
    findings = [finding("stale-copy", "stale", [])._replace(allowed=each) for each in (True, False)]
    found = render.document(made.plan, "out.so", {"spir64/main.o"}, findings)
    for row in (*found["calls"], *found["exports"]):
        row["guard"] = row["guard"] and row["guard"].split("_")[3]
    return found


def named(name):
    return {"name": name, "symbol": name}


def test_json_has_the_documented_keys():
    found, kernels = document(), [{"name": "K", "symbol": "_ZTS1K", "file": "main.o"}]
    assert [each["allowed"] for each in found.pop("findings")] == [True, False]
    assert len(found.pop("notes")) == 1
    assert found == {
        "version": 1,
        "output": "out.so",
        "targets": ["amd_gpu_gfx90a", "spir64"],
        "inputs": [
            {"file": "main.o", "targets": ["amd_gpu_gfx90a", "spir64"], "host": True},
            {"file": "lib.a(m.o)", "targets": ["spir64"], "host": False},
        ],
        "units": [
            {
                "name": "amd_gpu_gfx90a/main.o",
                "target": "amd_gpu_gfx90a",
                "kernels": kernels,
                "inputs": ["main.o"],
                "libraries": [],
                "fallbacks": [named(BALLOT)],
                "cached": False,
            },
            {
                "name": "spir64/main.o",
                "target": "spir64",
                "kernels": kernels,
                "inputs": ["main.o", "lib.a(m.o)"],
                "libraries": ["libcopy.so"],
                "fallbacks": [],
                "cached": True,
            },
        ],
        "calls": [
            named("copied")
            | {"target": "spir64", "library": "libcopy.so", "linking": "copy", "guard": "guard"},
            named("imported")
            | {"target": "spir64", "library": "librun.so", "linking": "runtime", "guard": None},
        ],
        "exports": [
            {"name": "own(int)", "symbol": "_Z3owni", "target": "spir64", "guard": "guard"}
        ],
    }


def test_text_lists_each_targets_units_calls_and_exports():
    assert render.as_text(document()).splitlines() == [
        "plan for out.so",
        "amd_gpu_gfx90a",
        "  unit amd_gpu_gfx90a/main.o",
        "    kernel  K",
        "    from    main.o",
        "spir64",
        "  unit spir64/main.o (cached)",
        "    kernel  K",
        "    from    main.o",
        "    from    lib.a(m.o)",
        "  copies copied from libcopy.so, guarded",
        "  imports imported from librun.so",
        "  exports own(int)",
        f"note: amd_gpu_gfx90a lacks {BALLOT}, so Syclink's fallback is linked",
        "allowed: [stale-copy] stale",
    ]
    empty = render.document(link().plan, "app", (), ())
    assert render.as_text(empty) == "plan for app: no device code"


def test_dot_joins_files_to_units_and_quotes_names():
    found = document()
    found |= {"output": 'a"b\\c', "units": found["units"][1:]}
    assert render.as_dot(found).splitlines() == [
        "digraph link {",
        "  rankdir=LR;",
        r'  "a\"b\\c" [shape=doubleoctagon];',
        r'  "unit spir64/main.o" [shape=box, label="spir64\nK"];',
        r'  "unit spir64/main.o" -> "a\"b\\c";',
        '  "main.o" -> "unit spir64/main.o";',
        '  "lib.a(m.o)" -> "unit spir64/main.o";',
        '  "libcopy.so" -> "unit spir64/main.o" [label=copy];',
        r'  "librun.so" -> "a\"b\\c" [label=runtime];',
        "}",
    ]


def test_ninja_file_builds_each_unit_then_links_and_escapes_paths():
    found = {"output": "app", "units": [{"name": "spir64/a b.o"}]}
    text = render.as_ninja(found, ["a b:$.o"] * 2, "/b", ["syclink", "link"], ["icpx", "$x"])
    assert text.splitlines() == [
        "rule unit",
        "  command = cd /b && syclink link --only-unit=$unit -- icpx '$$x' && touch $out",
        "  description = Building device unit $unit",
        "rule link",
        "  command = cd /b && syclink link -- icpx '$$x'",
        "  description = Linking $out",
        "build /b/app.units/0.stamp: unit /b/a$ b$:$$.o",
        "  unit = 'spir64/a b.o'",
        "build /b/app: link /b/a$ b$:$$.o /b/app.units/0.stamp",
        "default /b/app",
    ]


def test_export_without_a_guard_has_null():
    plan = link(obj("a.o", function("f")), kind=OutputKind.SHARED_LIBRARY, guards=False).plan
    assert [each["guard"] for each in render.document(plan, "", (), ())["exports"]] == [None]
