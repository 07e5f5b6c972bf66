"""Keys hold contents, not places: equal keys in two places, and then equal bytes."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import link, output_of, run
from support.objects import JIT


def units(cache):
    return {entry.name: entry.read_bytes() for entry in cache.glob("*/units/*/*")}


def built_afresh(cache, *arguments, **keywords):
    shutil.rmtree(cache / "v1/units", ignore_errors=True)
    link(o.main(), *arguments, **keywords)
    return units(cache)


def second_installation(prefix):
    """The compiler under another prefix. The programs that locate the rest are real copies."""
    first = o.prefix_of()
    for folder in ("", "bin", "bin/compiler", "lib"):
        (prefix / folder).mkdir(exist_ok=True)
    for folder in ("", "bin", "bin/compiler", "lib"):
        for source in (first / folder).iterdir():
            copy = prefix / folder / source.name
            if source.is_symlink():
                copy.symlink_to(source.readlink())
            elif source.suffix == ".cfg":
                copy.write_text(source.read_text().replace(str(first), str(prefix)))
            elif folder != "lib" and source.name in ("icpx", "clang"):
                shutil.copy(source, copy)
            elif not copy.exists():
                copy.symlink_to(source)
    names = ("PATH", "ICPXCFG", "ICXCFG", "CUDA_PATH", "ROCM_PATH", "OCL_ICD_VENDORS")
    return {name: os.environ[name].replace(str(first), str(prefix)) for name in names}


@pytest.mark.full
def test_compiler_under_another_prefix(cache, tmp_path):
    variables = second_installation(tmp_path / "prefix") | {"SYCLINK_LOG": tmp_path / "log"}
    words = [o.first(o.EVERY), "-g", "-O2"]  # with -g, the driver's commands hold the most paths
    here = built_afresh(cache, *words)
    assert len(here) == 4
    assert built_afresh(cache, *words, env=variables) == here
    assert re.search(rf"run: {tmp_path}/prefix/\S*sycl-post-link", Path("log").read_text())
    assert output_of() == "11"
    shutil.rmtree("prefix")


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize(
    ("words", "hits"),
    [
        ("{}/constant.cpp -ffile-prefix-map={}=.", True),
        ("constant.cpp -g -O2 -ffile-compilation-dir=.", True),
        # Debug information records the compile command, and so this flag's path.
        ("constant.cpp -g -O2 -ffile-prefix-map={}=.", False),
    ],
)
def test_source_in_another_checkout(cache, tmp_path, words, hits):
    found = []
    for checkout in (tmp_path / "one", tmp_path / "somewhere/else"):
        checkout.mkdir(parents=True)
        os.chdir(checkout)
        for name in ("constant.cpp", "launch.hpp"):
            shutil.copy(o.SOURCES / name, name)
        source, *flags = (word.format(checkout) for word in words.split())
        run(
            "icpx",
            "-fsycl",
            "-c",
            "-w",
            "-DENTRY=first",
            "-DKERNEL=A",
            "-DVALUE=11",
            source,
            *flags,
        )
        (unit,) = built_afresh(cache, "constant.o", *flags).items()
        found.append(unit)
        assert (os.fsencode(checkout) in unit[1]) != hits
    assert output_of() == "11"
    assert (found[0] == found[1]) == hits


def test_path_that_an_image_records_stays_in_the_key(cache):
    for path in ("/one", "/two"):
        link(o.main(), o.first(JIT), options=[f"--backend-options={JIT}=-I{path}"])
        assert f"-I{path}".encode() in Path("app").read_bytes()
