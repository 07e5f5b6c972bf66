"""A kernel's call into a shared library ends where the host's does, or the link stops.

tests/unit/plan/test_overrides.py has the rules, and tests/generated/identities/ has many programs.
"""

import pytest
from support import objects as o
from support.commands import archive, link, output_of, run, shared
from support.device_globals import source

pytestmark = pytest.mark.every_compiler
DEPENDENCIES = "-fsycl-allow-device-image-dependencies"


def calling(callee):
    return source("main", f"DECLARE({callee}) C first() {{ return RUN(K, {callee}(x)); }}")


def override():
    return source("override", "FUNCTION(hook, 2)")


@pytest.mark.parametrize(("flags", "value"), [([], "102"), (["-Wl,-Bsymbolic"], "101")])
def test_programs_override_reaches_the_librarys_code(flags, value):
    hook = source("hook", "__attribute__((weak)) FUNCTION(hook, 1)")
    text = "DECLARE(hook) SYCL_EXTERNAL int api(int x) { return SIDE(100, 0) + hook(x); }"
    library = shared("api", source("api", text), hook, *flags)
    link(o.main(), calling("api"), override(), *library, options=["--strict"])
    assert output_of() == value


def test_override_without_device_code_stops_the_link():
    text = (
        "__attribute__((weak)) FUNCTION(hook, 1) SYCL_EXTERNAL int api(int x) { return hook(x); }"
    )
    host_only = o.from_text("host", "int hook(int) { return 2; }", None)
    inputs = [o.main(), calling("api"), host_only, *shared("api", source("api", text))]
    assert "error[host-only-override]: app overrides hook(int)" in link(*inputs, status=1).stderr


def test_librarys_kernel_calls_its_consumer():
    o.needs((2025, 2))
    library = shared("k", calling("hook"), "-fsycl", DEPENDENCIES, options=["--strict"])
    link(o.main(), override(), *library, "-fsycl", DEPENDENCIES, options=["--strict"])
    assert output_of() == "2"
    run("syclink", "check", "--strict", "app")
    host_only = o.from_text("host", "int hook(int) { return 2; }", None)
    assert "needed by  a kernel of" in link(o.main(), host_only, *library, status=1).stderr


@pytest.mark.parametrize(
    ("flag", "stays"), [("-fvisibility=default", True), ("-fvisibility=hidden", False)]
)
def test_plugin_stays_loaded_only_if_another_file_can_share_its_variable(flag, stays):
    text = "inline Global<int> total; C first() { return RUN(K, total.get() += x); }"
    link("-shared", source("plugin", text, o.JIT, "-std=c++20", flag), output="plugin.so")
    assert ("NODELETE" in run("readelf", "-d", "plugin.so").stdout) == stays


@pytest.mark.parametrize("name", ["ALL", "libstate.a"])
def test_member_that_only_its_variable_brings_in_is_excluded_too(name):
    text = "static Global<int> total; FUNCTION(count, total.get() += x)"
    member = source("state", text, o.JIT, "-std=c++20")
    user = source("user", "DECLARE(count) C first() { return RUN(K, count(x)); }")
    library = shared("k", user, archive("libstate.a", member), f"-Wl,--exclude-libs,{name}")
    assert "count" in run("nm", "libk.so").stdout
    assert " _Z5counti" not in run("nm", "-D", "libk.so").stdout
    link(o.main(), *library)
    assert output_of() == "14"
