"""The host linker does under Syclink what it does without, and nothing else is touched."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support import objects as o
from support.commands import link, output_of, run
from support.objects import JIT

pytestmark = pytest.mark.every_compiler


def both_ways(*words):
    """Link a library with plain icpx and then with Syclink. Yield after each."""
    for start in ([], ["syclink", "link", "--strict", "--"]):
        shutil.rmtree("out", ignore_errors=True)
        os.mkdir("out")
        inputs = [o.first(JIT), o.function(targets=JIT), f"-B{o.llvm_tool('')}"]
        run(*start, "icpx", "-fsycl", "-shared", *inputs, *words, "-o", "out/k.so")
        yield


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    "flags",
    [
        "-Wl,-Map=%.map",
        "-Wl,-Map=out",
        "-fuse-ld=lld -Wl,--time-trace",
        "-fuse-ld=mold -Wl,--separate-debug-file,--no-detach",
    ],
)
def test_side_files_are_where_plain_icpx_puts_them(flags):
    plain, ours = (sorted(os.listdir("out")) for _ in both_ways(*flags.split()))
    assert ours == plain
    assert len(plain) == 2


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_name_that_the_linker_records_is_the_outputs(linker):
    Path("v.map").write_text("V1 { global: *; };")
    links = both_ways(f"-fuse-ld={linker}", "-Wl,--version-script=v.map")
    plain, ours = (re.findall("BASE.*", run("readelf", "-V", "out/k.so").stdout) for _ in links)
    assert ours == plain != []


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_version_script_in_a_library_folder(linker):
    os.mkdir("maps")
    Path("maps/f.map").write_text("V1 { global: _Z5scalei; local: *; };")
    for _ in both_ways(f"-fuse-ld={linker}", "-Lmaps", "-Wl,--version-script=f.map"):
        assert "first" not in run("nm", "-D", "--defined-only", "out/k.so").stdout
    link(o.main(), o.caller(targets=JIT), "out/k.so", options=["--strict"])
    assert output_of() == "42"


def test_output_without_a_section_table_is_still_verified():
    o.needs((2025, 1))  # for the linker that comes with it
    link(o.main(), o.first(JIT), "-Wl,-z,nosectionheader")
    assert "no sections" in run("readelf", "-S", "app").stdout
    assert output_of() == "11"
    only_nvidia = "\n#ifndef __SPIR__\non_device<class Lost>(1, [](int x) { return x; });\n#endif\n"
    lost = o.from_text("lost", f"void f() {{{only_nvidia}}}", f"{o.NVIDIA},{JIT}")
    words = [o.main(), o.first(JIT), lost, "-Wl,-z,nosectionheader"]
    assert (
        "kernel-without-image" in link(*words, options=["--device-targets", JIT], status=1).stderr
    )


def test_only_folders_that_a_link_made_are_swept(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    Path("slow").write_text(f"touch {tmp_path}/started; sleep 60")
    command = [
        "syclink",
        "link",
        f"--launcher=sh {tmp_path}/slow",
        "--",
        "icpx",
        o.first(JIT, VALUE=77),
    ]
    killed = subprocess.Popen([*command, "-shared"], start_new_session=True, stderr=subprocess.PIPE)
    while not Path("started").exists():
        assert killed.poll() is None
        time.sleep(0.02)
    os.killpg(killed.pid, 9)
    killed.communicate()
    abandoned = sorted(Path().glob(".syclink-*"))
    copy = shutil.copytree(abandoned[0], f"{abandoned[0].name[:-12]}{'0' * 12}")
    for name in (".syclink-20261229", ".syclink-20261229-logs", ".syclink-9999999-0123456789ab"):
        os.mkdir(name)
    theirs = set(Path().glob(".syclink-*")) - set(abandoned)
    link(o.main(), o.first(JIT))
    assert set(Path().glob(".syclink-*")) == theirs
    assert len(theirs) == 4
    assert os.listdir(copy)


def test_cache_deletes_only_its_entries(empty_cache):
    link(o.main(), o.first(JIT))
    (folder,) = empty_cache.glob("*/units")
    (folder / "notes.txt").write_text("mine")
    link(o.main(), o.second(), o.first(JIT), env={"SYCLINK_CACHE_SIZE": "1"})
    run("syclink", "cache", "clear")
    assert [file.name for file in folder.rglob("*") if file.is_file()] == ["notes.txt"]


@pytest.mark.full
def test_limits_on_link_jobs_and_memory(cache):
    """With `--jobs` and enough memory, the same link does run two at once."""
    here = os.getcwd()
    note = f"(cd {here}; mkdir busy || touch overlap; sleep 1; rmdir busy) 2>/dev/null"
    Path("llvm-spirv").write_text(f'#!/bin/sh\n{note}\nexec {o.llvm_tool("llvm-spirv")} "$@"')
    Path("llvm-spirv").chmod(0o755)
    words = [o.main(), o.first(f"{JIT},{o.CPU}"), f"-B{here}", "-fsycl-max-parallel-link-jobs=1"]
    link(*words)
    assert not Path("overlap").exists()
    shutil.rmtree(cache / "v1/units")
    link(*words, options=["--jobs=2", "--max-memory", "0.5 GiB"])
    assert not Path("overlap").exists()
    assert "such as 500M" in link(*words, options=["--max-memory=8"], status=2).stderr
    shutil.rmtree(cache / "v1/units")
    link(*words, options=["--jobs=2", "--max-memory=8g"])
    assert Path("overlap").exists()
