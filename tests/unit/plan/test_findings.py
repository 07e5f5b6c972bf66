"""How a finding is printed, and which findings stop a link."""

import pytest
from syclink.errors import UsageError
from syclink.plan.findings import Policy, finding

SCALE = finding(
    "undefined-device-symbol",
    "no code",
    ["a.o", "b.o", "a.o"],
    "_Z5scaleif",
    needed_by="kernel K",
    found_in="",
    fix="define it",
)


def test_text_and_json_have_the_details_that_are_not_empty():
    assert str(SCALE).splitlines() == [
        "syclink: error[undefined-device-symbol]: no code",
        "  needed by  kernel K",
        "  fix        define it",
    ]
    assert SCALE.as_json() == {
        "name": "undefined-device-symbol",
        "severity": "error",
        "message": "no code",
        "details": [
            {"label": "needed by", "text": "kernel K"},
            {"label": "fix", "text": "define it"},
        ],
        "files": ["a.o", "b.o"],
        "subject": {"name": "scale(int, float)", "symbol": "_Z5scaleif"},
        "allowed": False,
    }
    assert finding("not-checked", "", []).as_json()["subject"] is None


@pytest.mark.parametrize(
    ("name", "stops"), [("stale-copy", True), ("missing-target", False), ("not-checked", False)]
)
def test_errors_stop_a_link_and_with_strict_everything_does(name, stops):
    findings = [finding(name, "", [])]
    assert Policy().fails(findings) == Policy.parse(False, []).fails(findings) == stops
    assert Policy.parse(True, []).fails(findings)


def test_allowing_one_finding_leaves_the_others():
    policy = Policy.parse(False, ["stale-copy; lto-object,newer-bitcode"])
    names = ["stale-copy", "lto-object", "damaged-image", "newer-bitcode", "stale-copy"]
    findings = policy.apply(finding(name, "", []) for name in names)
    assert [each.allowed for each in findings] == [True, True, False, True]
    assert (policy.fails(findings), policy.fails(findings[:2])) == (True, False)


@pytest.mark.parametrize("text", ["stale-cpy", ":a.o"])
def test_unknown_finding_cannot_be_allowed(text):
    with pytest.raises(UsageError, match="unknown finding"):
        Policy.parse(False, [text])


@pytest.mark.parametrize(
    ("file", "allowed"),
    [
        ("m.o", True),
        (" m.o", True),
        ("liba.a", True),
        ("./lib/liba.a", True),
        ("./li*/liba.a", True),
        ("/src/lib/liba.a", True),
        ("liba.a(m.o)", True),
        ("lib*.a", True),
        ("/lib/*.a", True),
        ("x[1].o", True),
        ("a.a", False),
        ("other/liba.a", False),
    ],
)
def test_allow_by_file(file, allowed):
    policy = Policy.parse(True, [f"Missing_Target:{file}"])
    findings = policy.apply([finding("missing-target", "", ["dir/x[1].o", "lib/liba.a(m.o)"])])
    assert policy.fails(findings) != allowed


@pytest.mark.parametrize(
    ("symbols", "allowed"),
    [
        (["_Z5scaleif"], True),
        (["scale"], True),
        (["scale(int, float)"], True),
        (["scale(int,float)"], True),
        (["other", "scale"], True),
        (["scale(int)"], False),
        (["scal"], False),
    ],
)
def test_allow_by_symbol(symbols, allowed):
    policy = Policy.parse(False, [f"undefined-device-symbol:{each}" for each in symbols])
    assert policy.apply([SCALE])[0].allowed == allowed
