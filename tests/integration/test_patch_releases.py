"""--compatible-with and syclink diff. Each verdict is held against the loader's."""

import json
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import ROOT, link, output_of, run, shared
from support.objects import JIT

ONLY_JIT = ["--device-targets", JIT]
SCALE = ["-L.", "-lscale", "-Wl,-rpath,$ORIGIN"]


def scale(factor, **macros):
    return o.function(body=f"{factor}*x", targets=JIT, **macros)


def release(name, *arguments, after=(), options=(), **keywords):
    """Links libscale.so, and keeps a copy under `name`."""
    options = [*options, *(f"--compatible-with={old}" for old in after)]
    shared("scale", *arguments, options=options, **keywords)
    shutil.copy("libscale.so", name)


def warnings_of_release(*arguments, soname="libscale.so", options=()):
    words = ["-shared", f"-Wl,-soname,{soname}", *arguments]
    options = ["--compatible-with=1.so", *options]
    return link(*words, output="libscale.so", options=options, quiet=False).stderr


def consumer(name, callee="scale", *flags, **keywords):
    words = [*flags, o.main(), o.caller(callee, JIT, DEVICE_ONLY=1), *SCALE]
    link(*words, output=name, **keywords)


def loads(program):
    """Whether the loader binds all of a program's symbols. `check` must say the same."""
    result = run("ldd", "-r", f"./{program}", status=None)
    said = result.stdout + result.stderr
    verdict = not (result.returncode or "undefined symbol" in said or "not found" in said)
    checked = run("syclink", "check", program, status=int(not verdict))
    assert ("error[stale-copy]" in checked.stderr) == (not verdict)
    return verdict


def diff(old, new="libscale.so", *, compatible):
    printed = run("syclink", "diff", "--json", old, new, status=int(not compatible)).stdout
    assert json.loads(printed)["compatible"] == compatible
    return json.loads(printed)


def changes(old, new="libscale.so", *, compatible):
    functions = diff(old, new, compatible=compatible)["functions"]
    return [(each["name"], each["change"], each["loads"]) for each in functions]


def script(text):
    Path("exports.map").write_text(text)
    return "-Wl,--version-script=exports.map"


def linker_flags(name):
    return [*([f"-B{o.llvm_tool('')}"] if name == "lld" else []), f"-fuse-ld={name}"]


def test_consumers_of_every_release_keep_their_own_code():
    for number, factor in ((1, 3), (2, 5), (3, 7)):
        release(f"{number}.so", scale(factor), after=[f"{number - 1}.so"] if number > 1 else [])
        run(o.llvm_tool("llvm-objcopy"), "--strip-all", f"{number}.so")
        consumer(f"app{number}")
    assert [output_of(f"./app{number}") for number in (1, 2, 3)] == ["42", "70", "98"]
    shutil.copy("2.so", "libscale.so")
    assert [loads(f"app{number}") for number in (1, 2, 3)] == [True, True, False]


@pytest.mark.full
def test_option_may_repeat_and_its_output_is_reproducible():
    for number, factor in ((1, 3), (2, 5)):
        release(f"{number}.so", scale(factor))
        consumer(f"app{number}")
    assert not loads("app1")
    release("3.so", scale(7), after=["1.so", "2.so"])
    assert loads("app1")
    assert loads("app2")
    release("again.so", scale(7), after=["2.so", "1.so", "2.so"])
    assert Path("again.so").read_bytes() == Path("3.so").read_bytes()


@pytest.mark.full
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_guards_keep_their_symbol_versions(linker):
    flags = [*linker_flags(linker), "-Wl,--gc-sections"]
    one, two = "V1 { global: _Z5scalei; local: *; };", "V2 { global: _Z9bystanderi; };"
    library = scale(3, BYSTANDER=1)
    release("1.so", *flags, script(one + two), library, driver="g++")
    consumer("app1", "scale", *flags, "-no-pie", driver="g++")
    release("2.so", *flags, script(two + one), library, driver="g++")  # the same guard, in V2
    consumer("app2")
    assert not loads("app1")
    assert ("scale(int)", "unchanged", False) in changes("1.so", compatible=False)
    changed = [*flags, script("V3 { };" + two + one), scale(5, BYSTANDER=1)]
    release("3.so", *changed, after=["1.so", "2.so"], driver="g++")
    release("4.so", *changed, after=["3.so"], driver="g++")
    run("strip", "libscale.so")
    assert loads("app1")
    assert loads("app2")
    diff("2.so", compatible=True)
    assert output_of("./app1") == "42"


@pytest.mark.full
def test_version_script_may_arrive_with_the_patch():
    release("1.so", scale(3))
    consumer("app")
    for text in ("{ global: _Z5scalei; local: *; };", "V1 { global: _Z5scalei; local: *; };"):
        release("2.so", script(text), scale(5), after=["1.so"])
        assert loads("app")


@pytest.mark.full
def test_lost_version_is_a_warning():
    release("1.so", script("V1 { global: _Z5scalei; local: *; };"), scale(3))
    consumer("app")
    said = warnings_of_release(script("V2 { global: _Z5scalei; local: *; };"), scale(5))
    assert "it lacks the symbol version V1" in said
    assert not loads("app")
    (lost,) = diff("1.so", compatible=False)["removed_host_symbols"]
    assert (lost["name"], lost["version"]) == ("scale(int)", "V1")


@pytest.mark.full
def test_removed_function_is_not_covered():
    release("1.so", scale(3, BYSTANDER=1))
    consumer("stays")
    consumer("goes", "bystander")
    said = warnings_of_release(scale(5))
    assert "warning[incompatible-library]: some consumers of 1.so will not load" in said
    assert "no longer exports bystander(int)" in said
    assert not loads("goes")
    assert changes("1.so", compatible=False) == [
        ("bystander(int)", "removed", False),
        ("scale(int)", "changed", True),
    ]
    assert "SOVERSION" in run("syclink", "diff", "1.so", "libscale.so", status=1).stdout
    assert output_of("./stays") == "42"


@pytest.mark.full
def test_dropped_target_and_dropped_guard_are_covered():
    release("1.so", o.function(targets=f"{JIT},{o.NVIDIA}"))
    link(o.main(), o.caller("scale", o.NVIDIA), *SCALE)
    release("2.so", scale(5), after=["1.so"], options=["--no-stale-guard"])
    assert loads("app")
    assert ("scale(int)", "narrowed", True) in changes("1.so", compatible=True)


def test_other_soname_is_a_warning():
    release("1.so", scale(3))
    said = warnings_of_release(scale(5), soname="libscale.so.2")
    assert "they ask for libscale.so, and its soname is libscale.so.2" in said
    assert diff("1.so", compatible=False)["new"]["soname"] == "libscale.so.2"


def test_library_of_the_first_release():
    old = shutil.copy(ROOT / "tests/stored/package-1/lib/libscale.so", "1.so")
    shutil.copy(old, "libscale.so")
    consumer("app")
    release("2.so", scale(5))
    assert ("scale(int)", "changed", False) in changes(old, compatible=False)
    release("2.so", scale(5), after=[old])
    assert output_of() == "42"


def test_earlier_build_is_in_the_dependency_file():
    release("1.so", scale(3))
    release("2.so", scale(5), "-Wl,--dependency-file=link.d", after=["1.so"])
    assert "\n1.so:" in Path("link.d").read_text()


def test_wrong_earlier_build_is_named():
    release("1.so", scale(3))
    Path("cut.so").write_bytes(Path("1.so").read_bytes()[:3000])
    for old, problem in [
        ("absent.so", "No such file"),
        (scale(3), "not a shared library"),
        (shutil.which("ls"), "a program"),
        ("cut.so", "truncated or corrupt"),
    ]:
        said = link("-shared", scale(5), options=["--compatible-with", old], status=1).stderr
        assert f"{old}: {problem}" in said
    options = ["--compatible-with=1.so"]
    said = link("-shared", scale(5), output="1.so", options=options, status=2).stderr
    assert "both an input and the output" in said
    assert Path("1.so").read_bytes() == Path("libscale.so").read_bytes()


def test_diff_tells_a_changed_function_from_changed_host_code():
    release("1.so", scale(3))
    release("host.so", scale(3, HOST=-7, BYSTANDER=1), o.second())
    assert changes("1.so", compatible=True) == [("bystander(int)", "added", True)]
    release("2.so", scale(5))
    assert run("syclink", "diff", "1.so", "2.so", status=1).stdout.splitlines() == [
        "incompatible: some consumers of 1.so would stop with 2.so",
        "  changed    scale(int), for spir64: its consumers stop",
        "  fix        if old copies are still right to run, link with --compatible-with 1.so",
    ]
    release("kept.so", scale(5), after=["1.so"])
    assert "keep their old copies" in run("syclink", "diff", "1.so", "kept.so").stdout
    assert changes("kept.so", "2.so", compatible=False) == [("scale(int)", "inherited", False)]


@pytest.mark.full
def test_diff_without_guards():
    off = ["--no-stale-guard"]
    release("guarded.so", scale(3))
    release("1.so", scale(3), options=off)
    release("2.so", scale(5), options=off)
    assert changes("1.so", "2.so", compatible=True) == [("scale(int)", "unknown", True)]
    assert changes("guarded.so", "1.so", compatible=False) == [("scale(int)", "unchanged", False)]


@pytest.mark.full
def test_diff_sees_what_else_stops_a_consumer():
    inline = "inline int counter() { static int n; return ++n; }\nint named() { return counter(); }"
    release("1.so", scale(3), o.from_text("host", inline, None, "-O0"))
    release("2.so", scale(3))
    lost = diff("1.so", compatible=False)["removed_host_symbols"]
    assert [each["name"] for each in lost] == ["named()"]
    release("runtime.so", scale(3), options=["--shared-linking=runtime"])
    (lost,) = diff("runtime.so", "2.so", compatible=False)["functions"]
    assert (lost["name"], lost["change"], lost["linking"]) == ("scale(int)", "removed", "runtime")
    assert "not a shared library" in run("syclink", "diff", scale(3), "2.so", status=1).stderr


@pytest.mark.full
def test_check_finds_a_library_by_its_soname():
    release("1.so", scale(3))
    consumer("app")
    release("kept.so", scale(5), after=["1.so"])
    release("stale.so", scale(5))
    Path("libscale.so").unlink()
    run("syclink", "check", "--strict", "app", "kept.so")
    assert "--compatible-with" in run("syclink", "check", "app", "stale.so", status=1).stderr
