import os
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, inspect, kernels_of, link, output_of, plan, run
from support.objects import CPU, JIT, NVIDIA

pytestmark = pytest.mark.every_compiler
ONLY_JIT = ["--device-targets", JIT]


@pytest.fixture
def library():
    shutil.copy(o.first(o.EVERY), "a.o")
    return archive("dir/liba.a", "a.o", o.second())


@pytest.fixture
def library_with_headers():
    """Its host code needs the SYCL runtime, which no driver here would add by itself."""
    return archive("dir/liba.a", o.real_caller(), o.function(targets=o.EVERY), o.second())


@pytest.mark.quick_cases(4)
@pytest.mark.parametrize(
    "words",
    [
        "-Ldir -la",
        "-Ldir -lscript",
        "@outer.rsp",
        "-Wl,--start-group dir/liba.a -Wl,--end-group",
        "-L dir -l a",
        "-la -Ldir",
        "-Ldir -l:liba.a",
        "-Wl,-Ldir -la",
        "-Wl,--library-path=dir,--library=a",
        "-Wl,--library-path,dir -Xlinker --library -Xlinker a",
        "-Wl,a.o",
        "-Wl,dir/liba.a",
        "-Wl,--push-state,--whole-archive,--pop-state dir/liba.a",
        "input.ld",
        "-Wl,@inner.rsp",
        "-fuse-ld=gold -Wl,--start-lib a.o -Wl,--end-lib",
    ],
)
def test_ways_to_name_an_input(library, words):
    Path("input.ld").write_text('/* INPUT(no.o) */ INPUT("a.o")')
    Path("dir/libscript.so").write_text("GROUP ( AS_NEEDED ( -lm ), liba.a )\r\n")
    Path("outer.rsp").write_bytes(b"\xef\xbb\xbf-O2\r\n@inner.rsp\r\n")
    Path("inner.rsp").write_bytes(b'"dir/liba.a"\r\n')
    link(o.main(), *words.split(), options=ONLY_JIT)
    assert kernels_of("app") == {"A": [JIT]}
    assert output_of() == "11"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    "words", ["-Wl,--whole-archive dir/liba.a -Wl,--no-whole-archive", "-u second dir/liba.a"]
)
def test_ways_to_take_an_unused_member(library, words):
    link(o.main(), *words.split(), options=ONLY_JIT)
    assert output_of() == "11 22"


def test_shared_library_wins_unless_static_is_asked_for(library):
    link("-shared", o.first(JIT, VALUE=12), output="dir/liba.so")
    link(o.main(), "-Ldir", "-la", "-Wl,-rpath,dir")
    assert output_of() == "12"
    link(o.main(), "-Ldir", "-Wl,-Bstatic", "-la", "-Wl,-Bdynamic", options=ONLY_JIT)
    assert output_of() == "11"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("driver", ["icpx", "g++"])
def test_library_path(library, driver):
    link(o.main(), "-la", options=ONLY_JIT, driver=driver, env={"LIBRARY_PATH": "dir"})
    assert output_of() == "11"


def test_sysroot(library):
    sysroot = (o.prefix_of() / "x86_64-conda-linux-gnu/sysroot").resolve()
    inside = os.path.relpath(Path("dir").absolute(), sysroot)
    link(o.main(), f"-Wl,-L=/{inside}", "-la", options=ONLY_JIT)
    assert output_of() == "11"


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize("driver", ["gfortran", "mpicxx", "gcc", "g++", "ccache icpx", "icx"])
def test_drivers(library_with_headers, driver):
    link(
        "-Wl,--as-needed",
        o.main(),
        library_with_headers,
        options=ONLY_JIT,
        driver=driver,
        env={"MPICH_CXX": "g++"},
    )
    assert output_of() == "42"


@pytest.mark.full
def test_mpi_wrapper_of_the_sycl_compiler(library_with_headers):
    flags = ["-fsycl", f"-fsycl-targets={CPU}", "-Wl,--as-needed"]
    link(*flags, o.main(), library_with_headers, driver="mpicxx", env={"MPICH_CXX": "icpx"})
    assert output_of() == "42"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("driver", ["icpx", "g++"])
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_odd_characters_in_paths(driver, linker):
    folder = Path("a b'c\"d $HOME é,(x)#;")
    folder.mkdir()
    library = archive(folder / "lib (1).a", shutil.copy(o.caller(), folder / "m é(2).o"))
    callee = shutil.copy(o.function(), folder / "$(f).o")
    flags = [f"-fuse-ld={linker}", f"-B{o.llvm_tool('')}"]
    link(
        *flags, o.main(), callee, library, output=folder / "my app", options=ONLY_JIT, driver=driver
    )
    assert output_of(folder / "my app") == "42"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("driver", ["icpx", "g++"])
def test_line_too_long_for_the_system(library, driver):
    padding = [f"-Wl,--defsym=pad_{number}_{'x' * 1000}=0" for number in range(3000)]
    Path("long.rsp").write_text("\n".join([*padding, library]))
    assert Path("long.rsp").stat().st_size > os.sysconf("SC_ARG_MAX")
    link(o.main(), "@long.rsp", options=ONLY_JIT, driver=driver)
    assert output_of() == "11"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("driver", ["icpx", "g++"])
def test_sources_on_the_link_line(driver):
    sources = [o.SOURCES / name for name in ("main.cpp", "caller.cpp")]
    shutil.copy(o.SOURCES / "function.cpp", "function.txt")
    macros = ["-DENTRY=first", "-DKERNEL=Call", "-DCALLEE=scale", "-DNAME=scale", "-DBODY=3*x"]
    words = ["-fsycl", *macros, *sources, "-x", "c++", "function.txt"]
    link(*words, options=["--device-targets", CPU], driver=driver)
    assert kernels_of("app") == {"Call": [CPU]}
    assert output_of() == "42"


def test_unknown_arguments_reach_the_linker(library):
    words = ["-Wl,-Map,app.map", "-Wl,-z,now", "-Wl,--defsym=answer=42", "-fno-gnu-unique"]
    words += ["-fsanitize-recover=bounds-strict", "-Og"]
    link(o.main(), library, *words, options=ONLY_JIT, driver="g++")
    assert "answer" in Path("app.map").read_text()
    assert "NOW" in run("readelf", "-d", "app").stdout


def test_commands_that_link_nothing_pass_through():
    assert "Intel" in run("syclink", "link", "--", "icpx", "--version").stdout
    run("syclink", "link", "--", "g++", "-c", o.SOURCES / "main.cpp")
    assert Path("main.o").exists()
    run("syclink", "link", "--", "sh", "-c", "exit 7", status=7)


def test_link_without_sycl_is_unchanged_and_needs_no_compiler():
    Path("plain.cpp").write_text("int main() {}")
    run("g++", "plain.cpp", "-o", "expected")
    link("plain.cpp", driver="g++", env={"SYCLINK_COMPILER": "/nowhere"})
    assert Path("app").read_bytes() == Path("expected").read_bytes()


def test_sycl_library_that_a_wrapper_adds(library):
    Path("wrapper").write_text(f'#!/bin/sh\nexec g++ "$@" {library}\n')
    Path("wrapper").chmod(0o755)
    link(o.main(), options=ONLY_JIT, driver="./wrapper")
    assert output_of() == "11"


def test_sycl_object_that_only_the_output_shows():
    libraries = f"-L{o.prefix_of()}/lib -lsycl -lintlc"
    Path("wrapper.txt").write_text(f'echo >> runs; exec g++ "$@" {o.first(JIT)} {libraries}\n')
    link(o.main(), driver="sh wrapper.txt")
    assert Path("runs").read_text() == "\n\n"
    assert output_of() == "11"


def test_output_named_to_the_linker(library):
    run("syclink", "link", *ONLY_JIT, "--", "g++", o.main(), library, "-Wl,-o,app")
    assert output_of() == "11"


def test_fsycl_from_a_configuration_file():
    configuration = Path("icpx.cfg").absolute()
    configuration.write_text(Path(os.environ["ICPXCFG"]).read_text() + " -fsycl\n")
    inputs = [o.main(), o.caller("scale", JIT), archive("lib.a", o.function(targets=JIT))]
    link(*inputs, env={"ICPXCFG": configuration})
    assert [image["kernels"] for image in inspect("app")["images"]] == [["_ZTS4Call"]]
    assert output_of() == "42"


def test_linker_version_passes_through(library):
    assert (
        "GNU ld" in run("syclink", "link", "--", "icpx", "-fsycl", library, "-Wl,--version").stdout
    )


def test_host_errors_are_the_linkers_own():
    assert "undefined reference to `first'" in link(o.main(), o.second(), status=1).stderr
    assert "-lnowhere" in link(o.main(), archive("lib.a", o.first()), "-lnowhere", status=1).stderr


def test_users_own_linker_choices_are_honoured(library):
    Path("tools").mkdir()
    Path("tools/ld").write_text(f'#!/bin/sh\ntouch used\nexec {shutil.which("ld")} "$@"\n')
    Path("tools/ld").chmod(0o755)
    for flag in ("-Btools/", f"--ld-path={Path('tools/ld').absolute()}"):
        link(flag, o.main(), library, options=ONLY_JIT)
        Path("used").unlink()
        assert output_of() == "11"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("bypass", ["mold -run g++", "g++ -B/usr/bin/"])
def test_bypassed_hook_fails_loudly(library, bypass):
    flags = run("syclink", "flags", "--link").stdout.split()
    result = run(*bypass.split(), o.main(), library, *flags, status="failure")
    assert "--syclink-" in result.stderr


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("driver", ["icpx", "g++", "icpx -fsycl"])
def test_flags_for_a_makefile(driver):
    targets = f"--device-targets '{CPU}; sm_80'"
    Path("Makefile").write_text(
        f"LDFLAGS := $(shell syclink flags --link {targets})\n"
        "app: libscale.so\n"
        f"\t$(LD) {o.main()} {o.real_caller()} ./libscale.so $(LDFLAGS) -o $@\n"
        "libscale.so: function.o\n"
        "\t$(LD) -shared $^ $(LDFLAGS) -o $@\n"
        f"function.o: {o.SOURCES}/function.cpp\n"
        f"\ticpx $(shell syclink flags --compile {targets}) -fPIC -DNAME=scale -DBODY=3*x -c $^\n"
    )
    run("make", f"LD={driver}")
    assert kernels_of("app") == {"Call": [NVIDIA, CPU]}
    assert output_of() == "42"


@pytest.mark.full
def test_compiling_and_linking_at_once_without_the_launcher_is_a_warning():
    flags = run("syclink", "flags", "--link").stdout.split()
    macros = ["-DENTRY=first", "-DKERNEL=A", "-DVALUE=11"]
    result = run(
        "icpx", "-fsycl", *macros, o.SOURCES / "constant.cpp", o.main(), *flags, "-o", "app"
    )
    assert "warning[compiler-device-link]" in result.stderr
    assert output_of() == "11"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("driver", ["icpx", "g++"])
def test_disable_gives_the_compilers_own_link(cache, driver):
    result = link(
        o.main(),
        o.real_caller(),
        o.function(targets=o.EVERY),
        options=["--device-targets", CPU],
        driver=driver,
        env={"SYCLINK_DISABLE": 1},
        quiet=False,
    )
    assert "syclink" not in result.stderr
    assert not list(cache.glob("*/units"))
    assert output_of() == "42"


def test_disable_reaches_the_hook(cache):
    flags = run("syclink", "flags", "--link", "--device-targets", JIT).stdout.split()
    run("g++", o.main(), o.first(), *flags, "-o", "app", env={"SYCLINK_DISABLE": 1})
    assert not list(cache.glob("*/units"))
    assert output_of() == "11"


def test_dependency_file_names_only_what_lasts(library):
    link(o.main(), library, "-Wl,--dependency-file=app.d", options=ONLY_JIT)
    target, _, rest = Path("app.d").read_text().partition(":")
    files = {word.rstrip(":") for word in rest.split()} - {"\\"}
    assert target == "app"
    assert library in files
    assert all(map(os.path.exists, files))


def test_plan_links_nothing_and_spares_an_old_output(library):
    Path("app").write_text("old")
    document = plan(o.main(), library, options=ONLY_JIT)
    assert (document["version"], document["output"], document["targets"]) == (1, "app", [JIT])
    assert [kernel["name"] for kernel in document["units"][0]["kernels"]] == ["A"]
    failing = plan(o.main(), o.caller(), options=ONLY_JIT, status=1)
    assert [each["name"] for each in failing["findings"]] == ["undefined-device-symbol"]
    assert Path("app").read_text() == "old"


def test_plan_as_text_and_dot(library):
    command = ["--", "icpx", o.main(), library]
    assert "    kernel  A\n" in run("syclink", "plan", *ONLY_JIT, *command).stdout
    graph = run("syclink", "plan", "--format=dot", *ONLY_JIT, *command).stdout
    assert graph.startswith("digraph")
    assert '"dir/liba.a(a.o)" -> "unit spir64/liba.a(a.o)";' in graph


def test_ninja_plan_performs_the_link(cache):
    folder = Path("in $put: x")
    folder.mkdir()
    callee = shutil.copy(o.function(targets=o.EVERY), folder / "f.o")
    command = ["icpx", o.main(), o.caller(targets=o.EVERY), callee, "-o", "my app"]
    options = ["--format=ninja", "--summary", f"--device-targets={JIT},{CPU}"]
    Path("build.ninja").write_text(run("syclink", "plan", *options, "--", *command).stdout)
    assert "2 units, 0 built, 2 reused" in run("ninja").stdout
    assert output_of("./my app") == "42"
    assert "no work to do" in run("ninja").stdout
    os.unlink(callee)
    shutil.copy(o.function(body="5*x", targets=o.EVERY), callee)
    run("ninja")
    assert output_of("./my app") == "70"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("name", ["m.cpp.o", "a.b-c.d.o", ".o.o", "100% m.o"])
def test_fsycl_left_beside_our_flags_with_any_name_of_object(name):
    Path(name).write_bytes(o.first(JIT).read_bytes())
    flags = run("syclink", "flags", "--link").stdout.split()
    assert run("icpx", "-fsycl", *flags, o.main(), name, o.second(), "-o", "app").stderr == ""
    assert output_of() == "11 22"


@pytest.mark.full
def test_commands_that_are_no_drivers_run_unchanged():
    kernel = str(o.first(JIT))

    def through_us(*command):
        return run("syclink", "link", "--", *command).stdout

    for words in ([kernel], ["icpx", kernel, "-o", "app"]):
        assert through_us("echo", *words) == " ".join(words) + "\n"
    through_us("ar", "qc", "liba.a", kernel)
    through_us("ranlib", "liba.a")
    through_us("cp", "liba.a", "copy.a")
    through_us("strip", "-g", kernel, "-o", "stripped.o")
    through_us("ld", "-r", kernel, "-o", "partial.o")
    for result in ("copy.a", "stripped.o", "partial.o"):
        link(o.main(), result)
        assert output_of() == "11"
