from pathlib import Path

import pytest
from support import objects as o
from support.commands import (
    UNKNOWN_PROCESSOR,
    archive,
    inspect,
    kernels_of,
    link,
    output_of,
    run,
    shared,
)
from support.objects import CPU, JIT
from support.projects import build, configure, edit, is_idle

pytestmark = pytest.mark.every_compiler


def runtime():
    folder = o.prefix_of() / "lib"
    return [
        f"-L{folder}",
        f"-Wl,-rpath,{folder}",
        "-lsycl",
        "-lsvml",
        "-limf",
        "-lintlc",
        "-lstdc++",
    ]


def prelink(*members, target=CPU, after=()):
    before = Path(archive("plain.a", *members)).read_bytes()
    result = run(
        "syclink", "prelink", "plain.a", "-o", "lib.a", "--device-targets", target, "--", *after
    )
    assert result.stderr.replace(UNKNOWN_PROCESSOR, "") == ""
    assert Path("plain.a").read_bytes() == before
    return "lib.a"


def linked_kernels(file="app"):
    return sorted(name for image in inspect(file)["images"] for name in image["kernels"])


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(("driver", "main"), [("g++", "main.cpp"), ("gfortran", "main.f90")])
@pytest.mark.parametrize("linker", ["bfd", "gold", "mold"])
def test_plain_driver_links_it(driver, main, linker):
    library = prelink(o.second(CPU), o.real_caller(), o.function(targets=o.EVERY))
    run(
        driver,
        f"-fuse-ld={linker}",
        "-Wl,--gc-sections",
        o.SOURCES / main,
        library,
        *runtime(),
        "-o",
        "app",
    )
    assert linked_kernels() == ["_ZTS4Call"]
    assert output_of() == "42"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("launcher", ["syclink link --", ""])
def test_sycl_consumer_calls_its_functions_and_links_no_kernel_twice(launcher):
    library = prelink(o.library("-O2"))
    words = ["icpx", "-fsycl", f"-fsycl-targets={CPU}", o.main(), o.caller("scale", CPU), library]
    assert run(*launcher.split(), *words, *runtime(), "-o", "app").stderr.count("warning") == 0
    assert linked_kernels() == ["_ZTS13LibraryKernel", "_ZTS4Call"]
    assert output_of() == "42 22"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("linker", ["bfd", "gold", "mold", "syclink"])
def test_check_knows_a_kernel_that_prelinking_dropped(linker):
    o.needs_ocloc()
    members = archive("plain.a", o.compiled("doubles.cpp", "intel_gpu_tgllp"))
    assert "kernel-dropped" in run("syclink", "prelink", members, "-o", "lib.a").stderr
    words = [o.main(), "-Wl,-u,first", "lib.a", "-Wl,--gc-sections"]
    if linker == "syclink":
        link(*words)
    else:
        run("g++", f"-fuse-ld={linker}", *words, *runtime(), "-o", "app")
    for file in ("lib.a", "app"):
        message = run("syclink", "check", file).stderr
        assert (
            f"[kernel-dropped]: {file} has kernels that were left out for intel_gpu_tgllp"
            in message
        )
        assert message.count("first::Precise") == 1
        run("syclink", "check", "--strict", "--allow=kernel-dropped", file)


@pytest.mark.full
def test_members_that_share_state_come_together():
    both = f"{JIT},{CPU}"
    library = prelink(o.compiled("knob.cpp", both), o.compiled("knob.cpp", both, OWNER=1))
    run("g++", o.main(), "-u", "second", library, *runtime(), "-o", "app")
    assert output_of() == "11 11"


def test_copies_from_a_shared_library_stay_guarded():
    scale = shared("scale", o.function())
    library = prelink(o.real_caller(), after=["-O2", "libscale.so"])
    run("g++", o.main(), library, *scale, *runtime(), "-o", "app")
    assert output_of() == "42"
    shared("scale", o.function(body="5*x"))
    assert "scale" in run("./app", status="failure").stderr


def test_prelinking_twice_changes_nothing():
    library = prelink(o.first(o.EVERY))
    run("syclink", "prelink", library, "-o", "again.a")
    assert Path("again.a").read_bytes() == Path(library).read_bytes()
    assert kernels_of(library) == {"A": [CPU]}
    link("-shared", "-Wl,--whole-archive", library, "-Wl,--no-whole-archive", output="liba.so")
    assert linked_kernels("liba.so") == ["_ZTS1A"]


def test_refusals():
    archive("plain.a", o.caller())
    result = run("syclink", "prelink", "plain.a", "-o", "lib.a", status=1)
    assert "error[undefined-device-symbol]" in result.stderr
    assert not Path("lib.a").exists()
    assert (
        "is the input" in run("syclink", "prelink", "plain.a", "-o", "./plain.a", status=1).stderr
    )
    assert (
        "not a static library" in run("syclink", "prelink", o.first(), "-o", "x", status=1).stderr
    )


@pytest.mark.full
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_prelinks_again_when_a_callee_changes(generator):
    Path("callee").mkdir()
    Path("callee/scale.cpp").write_text(
        '#define NAME scale\n#define BODY 3*x\n#include "function.cpp"'
    )
    Path("callee/CMakeLists.txt").write_text("add_library(scale scale.cpp)\nsyclink_enable(scale)")
    Path("CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.25)
        project(p CXX)
        find_package(Syclink REQUIRED)
        include_directories({o.SOURCES})
        add_subdirectory(callee)
        add_library(call STATIC {o.SOURCES / "caller.cpp"})
        syclink_enable(call PRELINK)
        target_compile_definitions(call PRIVATE ENTRY=first KERNEL=Call CALLEE=scale)
        target_link_libraries(call PRIVATE scale)
        add_executable(app {o.SOURCES / "main.cpp"})
        target_link_libraries(app call)"""
    )
    configure(".", f"-G{generator}")
    build()
    assert output_of("build/app") == "42"
    assert is_idle(build())
    edit(Path("callee/scale.cpp"), "3*x", "5*x")
    build()
    assert output_of("build/app") == "70"
    assert "stamp" not in run("ar", "t", "build/libcall.a").stdout
