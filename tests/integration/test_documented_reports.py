"""The documented JSON keys and findings. A later release may add to them."""

import json

import pytest
from support import objects as o
from support.commands import link, plan, run, shared
from support.objects import JIT

ONLY_JIT = ["--device-targets", JIT]
SYMBOL = {"name": str, "symbol": str}
FINDING = {
    "name": str,
    "severity": str,
    "message": str,
    "details": [{"label": str, "text": str}],
    "files": [str],
    "allowed": bool,
}
FINDINGS = """
    undefined-device-symbol duplicate-device-symbol no-matching-target missing-target
    unsupported-target missing-builtin kernel-name-conflict kernel-dropped shared-device-state
    no-device-interface unguarded-copy newer-bitcode runtime-abi-mismatch lto-object
    device-code-removed compiler-device-link images-too-large kernel-without-image
    target-not-covered unresolved-import stale-copy not-checked
""".split()


def assert_shape(value, shape, where="document"):
    """A shape is a type, a dictionary of the keys that must be there, or a list of one shape.

    Such a list must have an element, so that no key goes unchecked.
    """
    if isinstance(shape, dict):
        for key, inner in shape.items():
            assert key in value, f"{where} has no {key}"
            assert_shape(value[key], inner, f"{where}.{key}")
    elif isinstance(shape, list):
        assert isinstance(value, list), where
        assert value, f"{where} is empty"
        for element in value:
            assert_shape(element, shape[0], f"{where}[]")
    else:
        assert isinstance(value, shape), f"{where} is {value!r}"


def document(*words, status=0):
    printed = json.loads(run("syclink", *words, status=status).stdout)
    assert printed["version"] == 1
    return printed


def severities(*words, status):
    findings = document("check", "--format", "json", *words, status=status)["findings"]
    return {finding["name"]: finding["severity"] for finding in findings}


@pytest.fixture
def scale():
    return shared("scale", o.function(), options=ONLY_JIT)


def test_plan(scale):
    outer = o.function("outer", "scale(x)+1", CALLEE="scale")
    namesakes = [o.second(JIT, KERNEL="Same"), o.first(JIT, KERNEL="Same")]
    options = [*ONLY_JIT, "--shared-linking=runtime"]  # the library cannot, which makes a note
    inputs = ["-shared", outer, o.second_caller(), *namesakes, *scale]
    printed = plan(*inputs, options=options, status=1)
    unit = {"name": str, "target": str, "kernels": list, "inputs": [str], "cached": bool}
    shape = {
        "version": int,
        "output": str,
        "targets": [str],
        "notes": [str],
        "findings": [FINDING],
        "inputs": [{"file": str, "targets": [str], "host": bool}],
        "units": [unit | {"libraries": list, "fallbacks": list}],
        "calls": [SYMBOL | {"target": str, "library": str, "linking": str, "guard": str}],
        "exports": [SYMBOL | {"target": str, "guard": str}],
    }
    assert_shape(printed, shape)
    assert_shape([kernel for unit in printed["units"] for kernel in unit["kernels"]], [SYMBOL])
    (call,) = printed["calls"]
    assert (call["name"], call["symbol"], call["linking"]) == ("scale(int)", "_Z5scalei", "copy")
    assert any(call["library"] in unit["libraries"] for unit in printed["units"])


def test_inspect(scale):
    link(o.main(), o.caller(), *scale, options=ONLY_JIT)
    words = [
        "inspect",
        "--json",
        "--extract",
        "images",
        "app",
        "libscale.so",
        o.caller(),
    ]
    program, library, unlinked = document(*words)["files"]
    lists = dict.fromkeys(["kernels", "exports", "imports", "copies", "images", "modules"], list)
    for file in (program, library, unlinked):
        assert_shape(file, lists | {"file": str, "targets": [str], "device_interface": bool})
    symbols = [SYMBOL | {"targets": [str]}]
    image = {"target": str, "bytes": int, "compressed": bool, "kernels": [str], "extracted": str}
    assert_shape(program, {"kernels": symbols, "copies": [SYMBOL], "images": [image]})
    assert_shape(library, {"exports": symbols})
    assert_shape(unlinked, {"imports": symbols, "modules": [{"target": str, "bytes": int}]})
    kinds = [file["kind"] for file in (program, library, unlinked)]
    assert kinds == ["program", "shared library", "object"]


def test_check(scale):
    words = ["check", "--format", "json", "libscale.so", "--device-targets"]
    assert document(*words, "spir64")["passed"] is True
    failed = document(*words, "sm_80", status=1)
    assert_shape(failed, {"files": [str], "findings": [FINDING]})
    assert failed["passed"] is False


@pytest.mark.full
def test_doctor():
    shape = {
        "compiler": {"path": str, "version": str, "tested": bool},
        "runtime": {"folder": str, "abi": str},
        "backends": [{"targets": str, "found": bool, "problem": str, "fix": str}],
        "devices": [{"id": str, "name": str, "dynamic_link": bool | None}],
    }
    assert_shape(document("doctor", "--json"), shape)


def test_cache():
    counts = dict.fromkeys(["bytes", "limit", "units", "modules", "toolchains"], int)
    assert_shape(document("cache", "--json"), counts | {"folder": str})


def test_every_finding_can_be_allowed_by_name():
    allowances = [f"--allow={name}" for name in FINDINGS]
    assert plan(o.main(), o.first(), options=[*ONLY_JIT, *allowances])["findings"] == []
    assert severities(*allowances, o.first(), status=0) == {}


# The tests that provoke the other findings hold their severities.


def test_unsupported_target_is_an_error():
    section = "__CLANG_OFFLOAD_BUNDLE__sycl-{}-unknown-unknown"
    renaming = f"--rename-section={section.format('spir64')}={section.format('spir64_fpga')}"
    run("objcopy", renaming, o.first(JIT), "a.o")
    assert "syclink: error[unsupported-target]: " in link(o.main(), "a.o", status=1).stderr


def test_severities_of_what_check_finds():
    runtime = [*ONLY_JIT, "--shared-linking=runtime"]
    inputs = [
        o.main(),
        o.caller(),
        *shared("scale", o.function(), options=runtime),
    ]
    link(*inputs, options=runtime, output="importer")
    link(*inputs, options=ONLY_JIT, output="copier")
    shared("scale", o.function(body="5*x"), options=ONLY_JIT)
    run("objcopy", "--remove-section=.tgtsym", "copier")
    assert severities("--device-targets=sm_80", "importer", "copier", status=1) == {
        "target-not-covered": "error",
        "unresolved-import": "error",
        "stale-copy": "error",
        "not-checked": "note",
    }
