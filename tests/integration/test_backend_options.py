"""Backend options reach the backend or are refused, and a missing backend shows early."""

import os
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, images_of, inspect, link, run
from support.machine_code import marked, marks_in
from support.objects import AMD, CPU, JIT, NVIDIA
from support.projects import configure, copy_fixture, edit, meson_setup
from support.tools import compiler_with
from syclink.driver.device_flags import backend_flag, sort_flags
from syclink.driver.line import group
from syclink.targets.parse import parse_targets


def link_with(target, text, **keywords):
    options = [f"--backend-options={target}={text}"]
    return link(o.main(), o.first(target), options=options, **keywords)


@pytest.mark.every_compiler
def test_nvidia_options_reach_ptxas():
    for _ in range(2):  # and its answer comes from the cache too
        assert "registers" in link_with(NVIDIA, "-v --maxrregcount=40", quiet=False).stderr


@pytest.mark.every_compiler
def test_amd_options_reach_the_code_generator():
    link(o.main(), o.first(AMD), output="usual")
    link_with(AMD, "-mllvm -amdgpu-waitcnt-forcezero")
    assert images_of("app", AMD) != images_of("usual", AMD)


@pytest.mark.parametrize("target", [NVIDIA, AMD, CPU, "intel_gpu_pvc"])
def test_an_option_that_the_backend_lacks_stops_the_link(target):
    if "intel" in target:
        o.needs_ocloc()
    assert "no-such-option" in link_with(target, "--no-such-option", status=1).stderr


def test_spir64_options_reach_the_jit_compiler():
    link_with(JIT, "-no-such-option")
    assert "no-such-option" in run("./app", status="failure").stderr


def test_options_that_reach_no_linked_target():
    ours = map(backend_flag, ["sm_80=-v", "sm_90=-O1 -v", "nvptx64-nvidia-cuda=-g"])
    theirs = ["-Xsycl-target-backend=x86_64", "-march=avx2", "-Xsycl-target-backend", "-g"]
    flags = sort_flags(group(theirs), (), list(ours))
    assert list(map(str, flags.unused_options(parse_targets("sm_80,spir64")))) == [
        "-Xsycl-target-backend=spir64_x86_64 -march=avx2",
        "--backend-options 'nvidia_gpu_sm_90=-O1 -v'",
    ]


def test_options_for_a_target_that_is_not_linked_get_a_warning():
    options = ["--device-targets", JIT, "--backend-options=sm_80=-v"]
    message = link(o.main(), o.first(o.EVERY), options=options, quiet=False).stderr
    assert "warning[unused-backend-options]: --backend-options nvidia_gpu_sm_80=-v has" in message
    link(o.main(), archive("lib.a", o.first(o.EVERY)), options=options)  # they may be the library's


@pytest.mark.full
def test_generic_amd_code_serves_its_family():
    o.needs((2025, 3))
    generic = ["-Xsycl-target-backend", "--offload-arch=gfx11-generic"]
    triple = "amdgcn-amd-amdhsa"
    callee = o.function("scale", marked(5), triple, *generic)
    link(o.main(), o.caller("scale", "amd_gpu_gfx1100"), callee, output="mixed")
    assert marks_in("mixed") == {5}
    words = [o.main(), o.caller("scale", triple, *generic), callee]
    link(*words, options=["--device-targets=gfx1100,gfx1151"])
    assert inspect("app")["targets"] == ["amd_gpu_gfx11-generic"]
    assert marks_in("app") == {5}
    result = link(*words, options=["--device-targets=gfx1200"], output="other", status=1)
    assert "no-matching-target" in result.stderr


@pytest.fixture
def no_ocloc(tmp_path, monkeypatch):
    """Take ocloc off PATH, and keep all that lies beside it."""
    folders = os.get_exec_path()
    for place, folder in enumerate(folders):
        if shutil.which("ocloc", path=folder):
            folders[place] = tmp_path / f"path{place}"
            folders[place].mkdir()
            for file in (file for file in Path(folder).iterdir() if file.name != "ocloc"):
                (folders[place] / file.name).symlink_to(file)
    monkeypatch.setenv("PATH", ":".join(map(str, folders)))


@pytest.mark.full
def test_missing_ocloc_fails_at_configure_time(no_ocloc):
    source = copy_fixture("shared_library")
    edit(source / "CMakeLists.txt", "nvidia_gpu_sm_80", "pvc")
    complaint = "cannot link for intel_gpu_pvc: ocloc is not on PATH; install ocloc"
    assert complaint in " ".join(configure(source, compiler="g++", status=1).stderr.split())
    result = meson_setup(source, "-Dsyclink:device_targets=pvc", build="meson", status=1)
    assert complaint in result.stdout


def test_ocloc_may_be_missing_where_a_launcher_runs_it(no_ocloc):
    question = ["syclink", "configure", "1", "--device-targets=pvc"]
    assert (
        "target intel_gpu_pvc" in run(*question, env={"SYCLINK_OPTIONS": "--launcher=env"}).stdout
    )


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("spelling", ["--backend-options", "-Xs", "nested"])
def test_file_that_an_option_names_is_in_the_key(spelling):
    Path("outer.opts").write_text("@cpu.opts")
    options = "@outer.opts" if spelling == "nested" else "@cpu.opts"
    ours = [f"--backend-options={o.CPU}={options}"] if spelling != "-Xs" else []
    for name in ("avx2", "sse4.2"):
        Path("cpu.opts").write_text(f"-march={name}")
        link(o.main(), o.first(o.CPU), *([] if ours else ["-Xs", options]), options=ours)
        assert {image["instruction_set"] for image in inspect("app")["images"]} == {name}


def test_file_that_changes_while_the_backend_runs_enters_no_cache(cache):
    Path("cpu.opts").write_text("-march=avx2")
    driver = compiler_with(
        "llvm-spirv", f'echo -march=sse4.2 > {Path.cwd()}/cpu.opts; exec "$real" "$@"'
    )
    message = link_with(CPU, "@cpu.opts", driver=driver, status=1).stderr
    assert "cpu.opts: it changed during the link" in message
    assert list(cache.glob("*/units/*/*")) == []
