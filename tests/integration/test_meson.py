import os
import re
import shutil
from pathlib import Path
from unittest import mock

import pytest
from support import objects as o
from support.commands import ROOT, archive, inspect, kernels_of, link, output_of, run
from support.compiles import QUICK, compile_log
from support.objects import CPU, JIT, NVIDIA
from support.projects import copy_fixture, edit, is_idle, meson_setup, ninja

SYCL = "sycl = dependency('syclink', fallback: 'syclink')"


def project(body, dependency=SYCL):
    """A project of prebuilt objects and sources without sycl.hpp, which build in a moment."""
    Path("source").mkdir(exist_ok=True)
    for file in (o.SOURCES / "function.cpp", o.SOURCES / "main.cpp", o.caller(targets=o.EVERY)):
        shutil.copyfile(file, Path("source", file.name))
    Path("source/meson.build").write_text(f"project('p', 'cpp')\n{dependency}\n{body}")
    return Path("source")


def calling_project(more="", **keywords):
    return project(
        f"""
        scale = shared_library('scale', 'function.cpp', cpp_args: ['-DNAME=scale', '-DBODY=3*x'],
                               dependencies: sycl, {more})
        executable('app', 'main.cpp', objects: 'Call.o', link_with: scale, dependencies: sycl)
        """,
        **keywords,
    )


@pytest.mark.full
@pytest.mark.parametrize(
    "either_meson",
    [pytest.param("newest", marks=pytest.mark.oldest_compiler), "oldest"],
    indirect=True,
)
def test_shared_library_fixture(either_meson):
    source = copy_fixture("shared_library", "my source")
    meson_setup(source, "-Dsyclink:device_targets=spir64,sm_80", build="my build")
    assert "syclink: " not in ninja("my build")
    assert kernels_of("my build/app") == {"Measure": [NVIDIA, JIT]}
    assert output_of("my build/app") == "42"
    assert is_idle(ninja("my build"))
    edit(source / "units.hpp", "= 1", "= 2")
    ninja("my build")
    assert output_of("my build/app") == "84"
    assert is_idle(ninja("my build"))


@pytest.mark.full
@pytest.mark.parametrize(
    ("either_meson", "compiler"),
    [("newest", "g++"), ("oldest", "g++"), ("oldest", "icpx")],
    indirect=["either_meson"],
)
def test_library_kinds_fixture(either_meson, compiler):
    source = copy_fixture("library_kinds")
    flags = [f"-Dsyclink:device_targets={CPU}", f"-Dsyclink:target_options={CPU}=-march=avx2"]
    meson_setup(source, *flags, "--buildtype=release", compiler=compiler)
    ninja()
    assert Path("build/kernels/libkernels.a").read_bytes().startswith(b"!<thin>")
    assert output_of("build/app") == "42"
    assert output_of("build/app", "build/libplugin.so") == "43"
    edit(source / "twice.cpp", "2 * x", "3 * x")
    ninja()
    assert output_of("build/app") == "63"
    assert is_idle(ninja())
    run("meson", "install", "-C", "build", "--destdir", Path("installed").absolute())
    assert "subprojects" in run("readelf", "-d", "build/app").stdout
    assert "subprojects" not in run("readelf", "-d", "installed/usr/local/bin/app").stdout


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("guard", ["true", "false"])
def test_device_edit_relinks_consumers_under_a_version_script(guard):
    source = calling_project(
        "link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'v.map'"
    )
    (source / "v.map").write_text("{ global: _Z5scalei; local: *; };")
    meson_setup(source, f"-Dsyclink:stale_guard={guard}")
    ninja()
    assert output_of("build/app") == "42"
    edit(source / "function.cpp", "return BODY", "return 1 + BODY")
    ninja()
    assert output_of("build/app") == "43"
    assert is_idle(ninja())


@pytest.mark.full
def test_device_targets_per_library(either_meson):
    source = project(
        """
        gpu = dependency('syclink-gpu')
        scale = static_library('scale', 'function.cpp', cpp_args: ['-DNAME=scale', '-DBODY=3*x'],
                               dependencies: gpu)
        shared_library('both', link_whole: scale, dependencies: gpu)
        executable('app', 'main.cpp', objects: 'Call.o', link_with: scale, dependencies: sycl)
        """,
        SYCL.replace(
            ")", """, default_options: ['profiles=["gpu=--device-targets spir64,sm_80"]'])"""
        ),
    )
    shutil.copyfile(o.caller("scale", JIT), source / "Call.o")
    meson_setup(source)
    ninja()
    assert inspect("build/libboth.so")["targets"] == [NVIDIA, JIT]
    assert inspect("build/app")["targets"] == [JIT]
    assert output_of("build/app") == "42"


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["icpx", "g++"])
def test_program_with_no_sycl_source_needs_no_dependency(compiler):
    source = project(
        """
        kernels = static_library('kernels', objects: ['a.o', 'f.o'], dependencies: sycl)
        executable('app', 'main.cpp', link_with: kernels)
        """
    )
    shutil.copy(o.real_caller(), source / "a.o")
    shutil.copy(o.function(), source / "f.o")
    meson_setup(source, compiler=compiler)
    ninja()
    assert output_of("build/app") == "42"


@pytest.mark.full
def test_strict_and_allow():
    library = archive("libmixed.a", o.first(o.EVERY), o.second(JIT))
    flags = f"['-u', 'second', '{Path(library).absolute()}']"
    source = project(f"executable('app', 'main.cpp', link_args: {flags}, dependencies: sycl)")
    meson_setup(source, "-Dsyclink:strict=true", "-Dsyclink:device_targets=spir64,sm_80")
    assert "warning[missing-target]" in ninja(status="failure")
    run("meson", "configure", "build", "-Dsyclink:allow=missing-target")
    assert "[missing-target]" not in ninja()


@pytest.mark.full
def test_build_type_reaches_the_device_link():
    meson_setup(calling_project(), "--buildtype=debug")
    ninja()
    assert b"-g" in Path("build/app").read_bytes().replace(b"\0", b" ").split()


@pytest.mark.full
def test_unknown_target_fails_at_setup():
    result = meson_setup(calling_project(), "-Dsyclink:device_targets=spir46", status=1)
    assert "did you mean 'spir64'?" in result.stdout


@pytest.mark.full
def test_wrap_file(repository, oldest_build_systems):
    source = calling_project()
    (source / "subprojects").mkdir()
    wrap = f"[wrap-git]\nurl = {repository}\nrevision = main\n"
    (source / "subprojects/syclink.wrap").write_text(wrap)
    meson_setup(source, f"-Dsyclink:device_targets={CPU}")
    ninja()
    assert kernels_of("build/app") == {"Call": [CPU]}
    assert output_of("build/app") == "42"
    helper = "build/subprojects/syclink/helper/bin/syclink"
    before = output_of(helper, "--version")
    with open(source / "subprojects/syclink/python/syclink/errors.py", "a") as file:
        file.write("# An edit.\n")
    ninja()
    assert output_of(helper, "--version") != before
    assert output_of("build/app") == "42"


@pytest.mark.parametrize(
    "stored", sorted((ROOT / "tests/stored").glob("meson-*")), ids=lambda p: p.name
)
def test_subproject_copied_from_each_release(stored):
    source = calling_project()
    shutil.copytree(stored, source / "subprojects/syclink")
    meson_setup(source)
    ninja()
    assert output_of("build/app") == "42"


def test_init_spares_a_changed_copy():
    run("syclink", "init", "meson")
    run("syclink", "init", "meson")
    changed = Path("subprojects/syclink/meson.build")
    changed.write_text("# mine")
    assert "--force" in run("syclink", "init", "meson", status=1).stderr
    assert changed.read_text() == "# mine"
    run("syclink", "init", "meson", "--force")
    assert "project('syclink'" in changed.read_text()


def kernel(name, value):
    launch = f"entry<{name}>([=] {{ *p = {value}; }});"
    return f"{QUICK}class {name}; void go_{name}(int *p) {{ {launch} }}\n"


GENERATOR = "sycl_compile = subproject('syclink').get_variable('sycl_compile')"


def kernel_project(body, before="", languages="'cpp'", **files):
    """A project of k.cpp, which has the kernel K, and of more files, named with _ for a dot."""
    texts = {"k_cpp": kernel("K", 1), "main_cpp": "int main() {}"} | files
    for name, text in texts.items():
        path = Path("source", ".".join(name.rsplit("_", 1)))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    text = f"project('p', {languages})\n{before}\n{SYCL}\n{GENERATOR}\n{body}"
    Path("source/meson.build").write_text(text)
    return Path("source")


APP = "executable('app', 'main.cpp', 'k.cpp', dependencies: sycl)"
OWN_TARGETS = "add_project_arguments('-fsycl', '-fsycl-targets=spir64_x86_64', language: 'cpp')"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("compiler", ["syclink-icpx", "icpx"])
def test_projects_own_targets_are_kept_and_a_clash_is_an_error(compiler):
    source = kernel_project(APP, OWN_TARGETS)
    meson_setup(source, "-Dsyclink:strict=true", compiler=compiler)
    ninja()
    assert kernels_of("build/app") == {"K": [CPU]}
    meson_setup(source, "-Dsyclink:device_targets=SPIR64_X86_64", build="same", compiler=compiler)
    clash = ["-Dsyclink:device_targets=spir64"]
    result = meson_setup(source, *clash, build="clash", compiler=compiler, status=1)
    assert f"has -fsycl-targets for {CPU}, but" in result.stdout + result.stderr


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("compiler", ["syclink-icpx", "syclink compile -- icpx"])
def test_dependency_leaves_c_sources_alone_and_takes_a_precompiled_header(compiler):
    source = kernel_project(
        "executable('app', 'main.c', 'k.cpp', cpp_pch: 'pch/all.hpp', dependencies: sycl)",
        languages="'c', 'cpp', default_options: ['werror=true']",
        main_c="int main(void) { int new = 0; return new; }",
        k_cpp=kernel("K", "VALUE"),
        **{"pch/all_hpp": "#define VALUE 1\n"},
    )
    said = meson_setup(source, f"-Dsyclink:device_targets={CPU},sm_80", compiler=compiler)
    assert "syclink: note" not in said.stdout
    with mock.patch.dict(os.environ, SYCLINK_LOG=str(Path("log").absolute())):
        ninja()
    assert re.search("host pass has .* precompiled", compile_log())
    assert kernels_of("build/app") == {"K": [NVIDIA, CPU]}
    assert is_idle(ninja())
    before = Path("build/app").read_bytes()
    edit(source / "pch/all.hpp", "1", "2")
    ninja()
    assert Path("build/app").read_bytes() != before


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["icpx", "g++"])
def test_setup_with_less_than_everything_is_told_the_word(compiler):
    assert "CXX=syclink-icpx" in meson_setup(kernel_project(APP), compiler=compiler).stdout


@pytest.mark.full
def test_cmake_package_is_found():
    Path("p/lib/cmake/Extra").mkdir(parents=True)
    Path("p/lib/cmake/Extra/ExtraConfig.cmake").write_text(
        "add_library(Extra::x INTERFACE IMPORTED)"
    )
    source = kernel_project("dependency('Extra', modules: 'Extra::x')")
    meson_setup(source, f"--cmake-prefix-path={Path('p').absolute()}", compiler="syclink-icpx")


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("compiler", ["g++", "icpx", "syclink-icpx"])
def test_generator_gets_the_projects_arguments_and_takes_two_sources_of_one_name(compiler):
    value = '#include "value.hpp"\nint {}() {{ return PROJECT + TARGET + HEADER + {}; }}'
    main = 'extern "C" int printf(const char *, ...); int a(), b();'
    source = kernel_project(
        """
        made = sycl_compile.process('a/k.cpp', 'b/k.cpp',
                                    preserve_path_from: meson.current_source_dir())
        executable('app', 'main.cpp', made, cpp_args: '-DTARGET=20', include_directories: 'include',
                   dependencies: sycl)
        """,
        "add_project_arguments('-DPROJECT=100', language: 'cpp')",
        main_cpp=main + 'int main() { printf("%d %d", a(), b()); }',
        **{
            "a/k_cpp": kernel("A", 1) + value.format("a", 0),
            "b/k_cpp": kernel("B", 2) + value.format("b", 1000),
            "include/value_hpp": "#define HEADER 3",
        },
    )
    said = meson_setup(source, compiler=compiler).stdout
    assert ("syclink: note" in said) == (compiler == "icpx")
    ninja()
    assert (output_of("build/app"), kernels_of("build/app")) == (
        "123 1123",
        {"A": [JIT], "B": [JIT]},
    )
    edit(source / "meson.build", "PROJECT=100", "PROJECT=500")
    ninja()
    assert output_of("build/app") == "523 1523"
    edit(source / "meson.build", "executable(", "# A comment.\nexecutable(")
    assert "k.cpp.o" not in ninja()


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["g++", "icpx", "syclink-icpx"])
def test_source_has_targets_and_options_of_its_own(compiler):
    source = kernel_project(
        """
        own = ['--device-targets', 'sm_80', '--backend-options=sm_80=--maxrregcount=32']
        made = [sycl_compile.process('gpu.cpp', extra_args: own), sycl_compile.process('k.cpp')]
        kernels = static_library('kernels', made, dependencies: sycl)
        executable('app', 'main.cpp', link_whole: kernels, dependencies: sycl)
        """,
        gpu_cpp=kernel("Gpu", 2),
    )
    flags = [f"-Dsyclink:device_targets={CPU}", f"-Dsyclink:target_options={CPU}=-march=avx2"]
    meson_setup(source, *flags, "-Dsyclink:strict=true", compiler=compiler)
    ninja(env={"SYCLINK_LOG": Path("log").absolute(), "SYCLINK_CACHE_DIR": Path("c").absolute()})
    assert kernels_of("build/app") == {"Gpu": [NVIDIA], "K": [CPU]}
    assert "--maxrregcount=32" in Path("log").read_text().partition("ptxas")[2]


def inheriting(a, b):
    profiles = [f"a=--device-targets {a}", f"b=--device-targets {b}"]
    return ["-Dsyclink:device_targets=Inherit", f"-Dsyclink:profiles={profiles}"]


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("compiler", ["syclink-icpx", "ccache syclink-icpx"])
def test_targets_inherit_from_libraries_and_follow_their_change(compiler):
    source = project(
        """
        scale = shared_library('scale', 'function.cpp', cpp_args: ['-DNAME=scale', '-DBODY=3*x'],
                               dependencies: dependency('syclink-a'), version: '1.2.3')
        middle = static_library('middle', 'k.cpp', link_with: scale, dependencies: sycl)
        executable('app', 'main.cpp', 'l.cpp', objects: 'Call.o', link_whole: middle,
                   link_with: scale, dependencies: sycl)
        executable('alone', 'm.cpp', dependencies: sycl)
        """
    )
    (source / "k.cpp").write_text(kernel("K", 1))
    (source / "l.cpp").write_text(kernel("L", 1))
    (source / "m.cpp").write_text(kernel("M", 1) + "int main() {}")
    shutil.copyfile(o.caller("scale", CPU), source / "Call.o")
    meson_setup(source, *inheriting(CPU, JIT), compiler=compiler)
    ninja()
    assert kernels_of("build/app") == {"Call": [CPU], "K": [CPU], "L": [CPU]}
    assert (output_of("build/app"), kernels_of("build/alone")) == ("42", {"M": [JIT]})
    shutil.copyfile(o.caller("scale", JIT), source / "Call.o")
    run("meson", "configure", "build", *inheriting(JIT, JIT))
    assert "m.cpp.o" not in ninja()
    assert kernels_of("build/app") == {"Call": [JIT], "K": [JIT], "L": [JIT]}
    assert output_of("build/app") == "42"
    assert is_idle(ninja())


TWO_LIBRARIES = """
    one = shared_library('one', 'k.cpp', dependencies: dependency('syclink-a'))
    two = static_library('two', 'l.cpp', dependencies: dependency('syclink-b'))
    middle = shared_library('middle', 'm.cpp', link_with: [one, two], dependencies: sycl)
    executable('app', 'main.cpp', sycl_compile.process('n.cpp'), link_with: middle,
               dependencies: sycl)
"""


@pytest.mark.full
def test_inherited_targets_are_those_in_common_and_the_rest_are_named():
    files = {f"{name.lower()}_cpp": kernel(name, 1) for name in "LMN"}
    source = kernel_project(TWO_LIBRARIES, **files)
    flags = *inheriting(f"{CPU},sm_80", f"{CPU},{JIT}"), "-Dsyclink:strict=true"
    said = meson_setup(source, *flags, compiler="syclink-icpx").stdout
    assert [line for line in said.splitlines() if "not for" in line] == [
        f"syclink: libmiddle.so is built for {CPU}, and not for {lacking}"
        for lacking in (f"{NVIDIA}, which libone.so has", f"{JIT}, which libtwo.a has")
    ]
    ninja()
    assert (kernels_of("build/libmiddle.so"), kernels_of("build/app")) == (
        {"M": [CPU]},
        {"N": [CPU]},
    )
    for compiler, message in (
        ("syclink-icpx", "libmiddle.so: its SYCL libraries have no device target in common"),
        ("icpx", "need CXX=syclink-icpx"),
    ):
        flags = inheriting(CPU, "sm_80")
        result = meson_setup(source, *flags, build=compiler, compiler=compiler, status=1)
        assert message in result.stdout + result.stderr


@pytest.mark.full
def test_targets_are_inherited_from_an_installed_library(either_meson):
    link(o.function("scale", "3*x", CPU), "-shared", output="libscale.so")
    found = f"meson.get_compiler('cpp').find_library('scale', dirs: '{Path.cwd()}')"
    source = kernel_project(APP.replace("dependencies: sycl", f"dependencies: [sycl, {found}]"))
    is_old = output_of("meson", "--version").startswith("1.1.")
    flag = "-Dsyclink:device_targets=inherit"
    result = meson_setup(source, flag, compiler="syclink-icpx", status=None if is_old else 0)
    if is_old:  # that release goes on after a script has failed
        assert "need Meson 1.2" in result.stdout + result.stderr
    else:
        ninja()
        assert kernels_of("build/app") == {"K": [CPU]}


@pytest.mark.full
def test_runtime_serves_host_code():
    main = "int main() { std::cout << sycl::device{}.is_cpu(); }"
    source = kernel_project(
        "executable('app', 'main.cpp', dependencies: dependency('syclink_runtime'))",
        main_cpp=f"#include <iostream>\n#include <sycl/sycl.hpp>\n{main}",
    )
    meson_setup(source, "-Dcpp_std=c++17", compiler="g++")
    ninja()
    assert output_of("build/app") == "1"


@pytest.mark.full
def test_sycl_can_be_optional():
    source = kernel_project("")
    found = "dependency('syclink', fallback: 'syclink', required: false).found()"
    (source / "meson.build").write_text(f"project('p', 'cpp')\nmessage('has SYCL:', {found})")
    said = meson_setup(source, "-Dsyclink:compiler=no-such-icpx", compiler="g++").stdout
    assert "has SYCL: false" in said


@pytest.mark.full
def test_device_edit_relinks_consumers_without_the_dependency_or_a_guard(monkeypatch):
    monkeypatch.setenv("SYCLINK_OPTIONS", "--no-stale-guard --device-targets=spir64")
    own = "sycl = declare_dependency(compile_args: '-fsycl', link_args: '-fsycl')"
    source = calling_project(dependency=own)
    meson_setup(source, compiler="syclink-icpx")
    ninja()
    edit(source / "function.cpp", "return BODY", "return 1 + BODY")
    ninja()
    assert output_of("build/app") == "43"
