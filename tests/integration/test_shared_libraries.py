from pathlib import Path

import pytest
from support import objects as o
from support.commands import (
    archive,
    images_of,
    inspect,
    kernels_of,
    link,
    output_of,
    plan,
    run,
    shared,
)
from support.images import assert_complete
from support.objects import AMD, CPU, EVERY, JIT, NVIDIA

pytestmark = pytest.mark.every_compiler
LINKERS = ["bfd", "gold", "lld", "mold"]


def only(target):
    return ["--device-targets", target]


def linker_flags(name):
    lld = [f"-B{o.llvm_tool('')}"] if name == "lld" else []
    return [*lld, f"-fuse-ld={name}"]


def refuses_to_start(program="./app", *arguments):
    message = run(program, *arguments, status="failure").stderr
    return "undefined symbol" in message and "scale" in message


@pytest.mark.parametrize("target", [JIT, CPU])
@pytest.mark.parametrize("driver", ["icpx", "g++"])
def test_kernel_calls_into_a_shared_library(target, driver):
    scale = shared("scale", o.function(targets=EVERY), driver=driver)
    link(o.main(), o.real_caller(), *scale, options=only(target), driver=driver)
    assert kernels_of("app") == {"Call": [target]}
    assert output_of() == "42"


@pytest.mark.parametrize("target", [NVIDIA, AMD])
def test_gpu_image_holds_the_kernel_and_its_callee(target):
    link(
        o.main(), o.real_caller(), *shared("scale", o.function(targets=EVERY)), options=only(target)
    )
    assert_complete("app", target, "_ZTS4Call")


def test_intel_gpu_image_holds_the_kernel_and_its_callee():
    o.needs_ocloc()
    target = "intel_gpu_tgllp"
    link(o.main(), o.caller("scale", target), *shared("scale", o.function(targets=target)))
    (image,) = images_of("app", inspect("app")["targets"][0])
    assert image.startswith(b"\x7fELF")
    assert b"_ZTS4Call" in image


def test_the_plain_compiler_cannot():
    scale = shared("scale", o.function(targets=EVERY))
    plain = ["icpx", "-fsycl", f"-fsycl-targets={CPU}", o.main(), o.caller(targets=EVERY), *scale]
    assert "_Z5scalei" in str(run(*plain, status="failure"))


def test_consumer_gets_only_what_it_reaches():
    scale = shared("scale", o.function(BYSTANDER=1), o.second())
    link(o.main(), o.caller(), *scale, options=only(JIT))
    (image,) = images_of("app", JIT)
    assert b"bystander" not in image
    assert b"_ZTS1B" not in image
    assert [copy["name"] for copy in inspect("app")["copies"]] == ["scale(int)"]
    assert output_of() == "42 22"


def test_chain_with_a_private_link():
    inner = shared("scale", o.function(targets=EVERY))
    outer = shared(
        "outer", o.function("outer", "scale(x)+1", CALLEE="scale", targets=EVERY), *inner
    )
    link(o.main(), o.caller("outer", CPU), *outer)
    assert output_of() == "43"
    assert [export["name"] for export in inspect("libouter.so")["exports"]] == ["outer(int)"]
    shared("scale", o.function(body="5*x", targets=EVERY))
    assert refuses_to_start()


def test_diamond():
    base = shared("scale", o.function(targets=CPU))
    left = shared("left", o.function("left", "scale(x)+1", CALLEE="scale", targets=CPU), *base)
    right = shared("right", o.function("right", "scale(x)+2", CALLEE="scale", targets=CPU), *base)
    top = o.function("outer", "left(x)+right(x)+scale(x)", CPU, CALLEE="left(int),right(int),scale")
    link(o.main(), o.caller("outer", CPU), top, *left, *right, *base)
    assert output_of() == str(43 + 44 + 42)


@pytest.mark.full
def test_libraries_keep_their_own_private_functions():
    for name, factor in (("left", 3), ("right", 5)):
        inner = shared(
            f"inner{factor}",
            o.function(body=f"{factor}*x", targets=CPU),
            options=["--no-stale-guard"],
        )
        shared(name, o.function(name, "scale(x)", CALLEE="scale", targets=CPU), *inner)
    top = o.function("outer", "1000*left(x)+right(x)", CPU, CALLEE="left(int),right")
    link(o.main(), o.caller("outer", CPU), top, "-L.", "-lleft", "-lright", "-Wl,-rpath,$ORIGIN")
    assert output_of() == "42070"


def test_static_library_inside_a_shared_one():
    inner = archive("libinner.a", o.function(DEVICE_ONLY=1, targets=CPU), o.first(EVERY))
    outer = shared("outer", o.function("outer", "scale(x)+1", CALLEE="scale", targets=CPU), inner)
    link(o.main(), o.caller("outer", CPU), *outer)
    assert kernels_of("libouter.so") == {}
    assert output_of() == "43"


def test_plugin_calls_a_library_and_is_guarded():
    link(
        "-shared",
        o.caller(targets=CPU),
        *shared("scale", o.function(targets=CPU)),
        output="plugin.so",
    )
    link(o.compiled("load_plugin.cpp", None), "-ldl", driver="g++")
    assert output_of("./app", "./plugin.so") == "42"
    shared("scale", o.function(body="5*x", targets=CPU))
    assert refuses_to_start("./app", "./plugin.so")


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("strip", [["strip", "--strip-all"], ["llvm-objcopy", "--strip-all"]])
def test_interface_and_guard_survive_strip(strip):
    tool = [o.llvm_tool(strip[0]) if "llvm" in strip[0] else strip[0], *strip[1:]]
    scale = shared("scale", o.function(targets=CPU), "-Wl,--gc-sections")
    run(*tool, "libscale.so")
    link(o.main(), o.caller(targets=CPU), *scale)
    run(*tool, "app")
    assert output_of() == "42"
    shared("scale", o.function(body="5*x", targets=CPU))
    assert refuses_to_start()


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("pie", ["-pie", "-no-pie"])
def test_guard_holds_where_only_device_code_needs_the_library(linker, pie):
    flags = [*linker_flags(linker), "-Wl,--gc-sections,--as-needed"]
    scale = shared("scale", *flags, o.function(DEVICE_ONLY=1, targets=CPU), driver="g++")
    link(*flags, pie, o.main(), o.device_only_caller(), *scale, options=only(CPU), driver="g++")
    assert output_of() == "42"
    shared("scale", *flags, o.function(body="5*x", DEVICE_ONLY=1, targets=CPU), driver="g++")
    assert refuses_to_start()


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize(
    "script",
    [
        "{ local: *; };",
        "/* { */ V1 {\r\n global : _Z5scalei; # comment\r\n local: *;\r\n};\r\nV2 { } V1;",
    ],
)
def test_guard_holds_under_a_version_script(linker, script):
    Path("exports.map").write_bytes(script.encode())
    flags = [*linker_flags(linker), "-Wl,--version-script=exports.map"]
    scale = shared("scale", *flags, o.function(targets=CPU), driver="g++")
    hidden = [] if "scale" in script else ["--allow=hidden-device-function"]
    link(o.main(), o.device_only_caller(), *scale, options=[*only(CPU), *hidden])
    assert output_of() == "42"
    shared("scale", *flags, o.function(body="5*x", targets=CPU), driver="g++")
    assert refuses_to_start()
    assert Path("exports.map").read_bytes() == script.encode()


def test_function_stays_visible_when_its_library_copies_from_one_that_hides_a_namesake():
    hiding = """
        #ifdef __SYCL_DEVICE_ONLY__
        [[gnu::visibility("hidden")]] SYCL_EXTERNAL int scale(int x) { return 5 * x; }
        #endif
        SYCL_EXTERNAL int inner(int x) { return SIDE(x, -1); }"""
    showing = """
        SYCL_EXTERNAL int inner(int);
        #ifdef __SYCL_DEVICE_ONLY__
        SYCL_EXTERNAL int scale(int x) { return 3 * inner(x); }
        #endif"""
    first = shared("hiding", o.from_text("hiding", hiding))
    second = shared("showing", o.from_text("showing", showing), *first)
    link(o.main(), o.device_only_caller(), *first, *second, options=only(JIT))
    assert output_of() == "42"


def test_hidden_guard_is_an_error_on_both_sides():
    Path("hide.ld").write_text("VERSION { { local: *; }; }")
    library = ["-shared", o.function(targets=CPU), "hide.ld"]
    assert "error[unguarded-copy]" in link(*library, output="libscale.so", status=1).stderr
    link(*library, output="libscale.so", options=["--allow=unguarded-copy"])
    inputs = [o.main(), o.device_only_caller(), "./libscale.so"]
    message = link(*inputs, options=only(CPU), status=1).stderr
    assert "error[unguarded-copy]: the copy of scale(int)" in message
    link(*inputs, options=[*only(CPU), "--no-stale-guard", "--allow=hidden-device-function"])
    assert output_of() == "42"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("has_sonames", [True, False])
def test_another_librarys_guard_does_not_hide_a_change(has_sonames):
    def library(name, body):
        soname = [f"-Wl,-soname,{name}"] * has_sonames
        link("-shared", *soname, o.function(body=body, targets=JIT), output=name)

    for name in ("libone.so", "libtwo.so"):
        library(name, "3*x")
    libraries = ["-Wl,--no-as-needed,-rpath,$ORIGIN", "./libone.so", "./libtwo.so"]
    link(o.main(), o.caller(targets=JIT), *libraries)
    library("libtwo.so", "5*x")
    assert output_of() == "42"
    library("libtwo.so", "3*x")
    library("libone.so", "5*x")
    assert refuses_to_start()


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("flags", [["-O2"], ["-O0", "-g"]])
def test_only_a_change_to_the_copied_code_stops_the_program(flags):
    link(o.main(), o.caller(targets=CPU), *shared("scale", o.library(*flags)), options=only(CPU))
    assert output_of() == "42 22"
    shared("scale", o.library(*flags, HOST_BIAS=1, KERNEL_VALUE=23, EXTRA_KERNEL=1))
    assert output_of() == "42 23"
    shared("scale", o.library(*flags, FACTOR=4))  # in a private helper
    assert refuses_to_start()


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("side", ["library", "consumer"])
def test_guard_can_be_switched_off(side):
    off = {side: ["--no-stale-guard"]}
    scale = shared("scale", o.function(targets=CPU), options=off.get("library", ()))
    link(o.main(), o.caller(targets=CPU), *scale, options=[*only(CPU), *off.get("consumer", ())])
    shared("scale", o.function(body="5*x", targets=CPU))
    assert output_of() == "42"


def test_export_can_be_switched_off():
    scale = shared("scale", o.function(), options=["--no-device-interface"])
    assert not inspect("libscale.so")["device_interface"]
    result = link(o.main(), o.caller(), *scale, status=1)
    assert "error[no-device-interface]: scale(int) is in libscale.so" in result.stderr


def test_library_for_another_target_is_named():
    scale = shared("scale", o.function(targets=JIT))
    middle = o.function("outer", "scale(x)+1", EVERY, CALLEE="scale")
    user = o.caller("outer", NVIDIA)
    assert link(o.main(), user, middle, *scale, status=1).stderr.splitlines()[:4] == [
        f"syclink: error[undefined-device-symbol]: scale(int) has no device code for {NVIDIA}",
        f"  needed by  kernel Call ({user}) -> outer(int) -> scale(int)",
        "  found in   libscale.so, for spir64 only",
        f"  fix        build libscale.so for {NVIDIA} too, or drop that target here",
    ]


@pytest.mark.parametrize(("callee", "user"), [(JIT, CPU), ("nvidia_gpu_sm_70", NVIDIA)])
def test_callee_that_runs_there_serves(callee, user):
    link(
        o.main(),
        o.caller(targets=EVERY),
        *shared("scale", o.function(targets=callee)),
        options=only(user),
    )
    if user == CPU:
        assert output_of() == "42"
    else:
        assert_complete("app", user, "_ZTS4Call")


def test_first_library_wins_and_an_object_beats_both():
    three, five = shared("three", o.function()), shared("five", o.function(body="5*x"))
    for inputs, expected in [
        ([*three, *five], "42"),
        ([*five, *three], "70"),
        ([*three, o.function(body="5*x")], "70"),
    ]:
        link(o.main(), o.caller(), *inputs, options=only(JIT))
        assert output_of() == expected


def test_export_with_an_undefined_callee_fails_at_the_library():
    broken = o.function("outer", "scale(x)+1", CALLEE="scale")
    message = link("-shared", broken, output="libouter.so", status=1).stderr
    assert "export outer(int)" in message
    assert "error[undefined-device-symbol]: scale(int)" in message


def test_host_only_consumer_needs_nothing_of_ours():
    library = shared("first", o.real_caller(), o.function(targets=CPU), options=only(CPU))
    # A linker with a sysroot looks for the library's run path under that.
    run("g++", o.main(), *library, f"-Wl,-rpath-link,{o.prefix_of()}/lib", "-o", "app")
    assert output_of() == "42"
    assert plan(o.main(), "-L.", "-lfirst")["units"] == []


@pytest.mark.full
def test_library_without_a_run_path_still_loads_in_the_build_tree():
    flags = ["-Wl,--no-as-needed", "-lsvml"]
    scale = shared("scale", o.library("-O2", SYCL_HEADERS=1), *flags, options=["--no-rpath"])
    assert str(o.prefix_of()) not in run("readelf", "-d", "libscale.so").stdout
    link(o.main(), o.caller(targets=CPU), *scale, "-Wl,--enable-new-dtags", options=only(CPU))
    assert output_of() == "42 22"
