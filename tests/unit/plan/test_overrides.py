"""Copied code calls what the library's host code calls, which the loader may override."""

import pytest
from support import plans as p
from support.plans import JIT, archive, function, kernel, link, obj, shared, weak
from syclink.plan.request import OutputKind

MAIN = obj("main.o", kernel("K", "api"))
OVERRIDE = obj("override.o", function("hook", body="override"))


def library(hook=None, name="libapi.so", relocated=("hook",), **choices):
    made = shared(name, obj("api.o", function("api", "hook"), hook or weak("hook")), **choices)
    return made._replace(relocated=frozenset(relocated))


@pytest.mark.parametrize("hook", [weak("hook"), function("hook")])
def test_programs_definition_overrides_the_librarys(hook):
    assert link(MAIN, OVERRIDE, library(hook), exports=["hook"]).runs() == "api override"


@pytest.mark.parametrize(
    "line",
    [
        lambda: link(MAIN, library(), exports=["hook"]),
        lambda: link(MAIN, OVERRIDE, library(relocated=()), exports=["hook"]),
        lambda: link(MAIN, OVERRIDE, library()),
        lambda: link(MAIN, archive("lib.a", OVERRIDE), library(), exports=["hook"]),
        lambda: link(MAIN, library(), shared("later.so", OVERRIDE)),
    ],
    ids=["no override", "-Bsymbolic", "hidden override", "member not taken", "later library"],
)
def test_library_keeps_its_own_where_the_loader_would(line):
    made = line()
    assert (made.runs(), made.findings) == ("api hook", [])


def test_earlier_library_overrides_a_later_one():
    assert link(MAIN, shared("first.so", OVERRIDE), library()).runs() == "api override"


def test_inline_definitions_are_all_the_same_function():
    own = obj("own.o", p.inline("hook", body="other flags"))
    assert link(MAIN, own, library(p.inline("hook")), exports=["hook"]).runs() == "api hook"


def test_override_without_device_code_stops_the_link():
    host_only = p.Shared("host.so", exported=frozenset(["hook"]))
    found = link(MAIN, host_only, library()).finding("host-only-override")
    assert (found.symbol, found.files) == ("hook", ("host.so", "libapi.so"))
    assert link(MAIN, host_only._replace(weak=frozenset(["hook"])), library()).findings == []


def test_plan_lists_what_the_outputs_host_code_must_not_override():
    assert link(MAIN, library()).plan.interposable == {"hook": "libapi.so"}
    assert link(MAIN, library(relocated=())).plan.interposable == {}


def test_override_reaches_code_that_came_through_another_library():
    outer = shared("outer.so", obj("outer.o", function("outer", "api")), library())
    main = obj("main.o", kernel("K", "outer"))
    assert link(main, OVERRIDE, outer, exports=["hook"]).runs() == "outer api override"


def test_runtime_is_not_left_a_function_whose_callee_is_overridden():
    choices = {"linking": "runtime", "exports": ["hook"]}
    assert link(MAIN, library(linking="runtime"), **choices).unit("K").imports == ("api",)
    assert link(MAIN, OVERRIDE, library(linking="runtime"), **choices).runs() == "api override"


def test_runtime_is_not_left_a_function_that_imports_one_whose_callee_is_overridden():
    inner = library(linking="runtime")
    outer = shared("outer.so", obj("o.o", function("outer", "api")), inner, linking="runtime")
    line = obj("main.o", kernel("K", "outer")), OVERRIDE, outer, inner
    assert link(*line, linking="runtime", exports=["hook"]).runs() == "outer api override"


def test_prelinked_copy_cannot_follow_an_override():
    members = p.prelinked(archive("lib.a", p.taken(MAIN)), library())
    assert link(members, library()).findings == []
    assert {*link(members, OVERRIDE, library(), exports=["hook"]).findings} == {
        "prelinked-mismatch"
    }


def test_librarys_kernel_imports_from_its_consumer_if_the_user_allows_that():
    calling, kind = obj("lib.o", kernel("K", "hook")), OutputKind.SHARED_LIBRARY
    assert link(calling, kind=kind).findings == ["undefined-device-symbol"]
    assert link(calling, image_dependencies=True).findings == ["undefined-device-symbol"]
    importing = shared("lib.so", calling, image_dependencies=True)
    assert importing.interface.offers[JIT].imports == {"hook"}
    [unit] = link(OVERRIDE, importing).plan.units
    assert list(unit.code.slices[0].keep) == ["hook"]
    assert link(importing).finding("undefined-device-symbol").symbol == "hook"
