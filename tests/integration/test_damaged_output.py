"""Tools that exit with 0 after writing nothing or half, and inputs that change during a link."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, link, output_of, run
from support.objects import AMD, CPU, JIT, NVIDIA
from support.tiers import full
from support.tools import compiler_with
from syclink.formats.elf import Elf
from syclink.formats.files import View
from syclink.formats.images.table import read_images

PVC = "intel_gpu_pvc"
# Runs the real tool, then cuts its output while the file `armed` holds a percentage to keep.
CUT = r"""
"$real" "$@" || exit
[ -e {armed} ] || exit 0
for word do
  case $before in -o|-output|--create) file=${{word##*,}} ;; esac
  case $word in -o=*|-output=*) file=${{word#*=}} ;; --output-file) word=-o ;; esac
  before=$word
done
[ -f "$file" ] || exit 0
case $file in {only}) ;; *) exit 0 ;; esac
for each in {files}; do truncate -s $(($(stat -c %s "$each") * $(cat {armed}) / 100)) "$each"; done
touch {armed}.fired
"""
STEPS = [
    (JIT, "llvm-link", "*/linked.bc"),
    (JIT, "sycl-post-link", "_*.bc"),
    (NVIDIA, "ptxas", "*"),
    *(full(JIT, "llvm-link", pattern) for pattern in ("*/[0-9].bc", "*/b.bc")),
    *(full(JIT, "sycl-post-link", suffix) for suffix in ("", "_*.prop", "_*.sym")),
    *(full(JIT, tool, "*") for tool in ("llvm-spirv", "clang-offload-wrapper")),
    *(full(CPU, tool, "*") for tool in ("llvm-spirv", "opencl-aot")),
    *(full(PVC, tool, "*") for tool in ("llvm-spirv", "ocloc")),
    full(NVIDIA, "fatbinary", "*"),
    *(full(AMD, tool, "*") for tool in ("lld", "clang-offload-bundler")),
]


@pytest.mark.parametrize(("target", "tool", "pattern"), STEPS)
def test_tool_that_writes_nothing_or_half(cache, monkeypatch, target, tool, pattern):
    if target == PVC:
        o.needs_ocloc()
    remote, armed = Path("remote").absolute(), Path("armed").absolute()
    monkeypatch.setenv("SYCLINK_REMOTE_CACHE", str(remote))
    monkeypatch.setenv("SYCLINK_REMOTE_CACHE_WRITE", "1")
    is_split = tool == "sycl-post-link"
    files = f'"${{file%.table}}"{pattern}' if is_split and pattern else '"$file"'
    script = CUT.format(armed=armed, only="*" if is_split else pattern, files=files)
    driver = compiler_with(tool, script)
    inputs = [o.main(), o.first(target if target == PVC else o.EVERY)]
    options = [f"--device-targets={target}"]
    for percent in ("0", "50"):
        armed.write_text(percent)
        assert "syclink: error" in link(*inputs, options=options, driver=driver, status=1).stderr
        Path("armed.fired").unlink()
        assert [*cache.glob("*/units/*/*"), *remote.glob("*/units/*/*")] == []
    armed.unlink()
    link(*inputs, options=options, driver=driver)
    run("syclink", "check", "--strict", "app")
    if target in (JIT, CPU):
        assert output_of() == "11"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("target", [JIT, NVIDIA, AMD])
@pytest.mark.parametrize("percent", [0, 50])
def test_clang_that_writes_nothing_or_half(cache, target, percent):
    """clang is the driver too, so no script can take its place. A job launcher can follow it."""
    cut = f'truncate -s $(($(stat -c %s "$file") * {percent} / 100)) "$file"'
    if target == JIT:  # it compiles the wrapper, which is the job's last output
        Path("job").write_text(f'"$@"; for file do :; done; {cut}')
        driver, options = "icpx", [f"--launcher=sh {os.getcwd()}/job"]
    else:  # it writes the input of the next tool
        script = f'for file do case $file in */step1.*) {cut} ;; esac; done; exec "$real" "$@"'
        driver, options = compiler_with("ptxas" if target == NVIDIA else "lld", script), []
    link(
        o.main(),
        o.first(o.EVERY),
        options=[f"--device-targets={target}", *options],
        driver=driver,
        status=1,
    )
    assert list(cache.glob("*/units/*/*")) == []


def test_device_interface_is_not_made_of_half_a_file(cache):
    armed = Path("armed").absolute()
    driver = compiler_with(
        "llvm-link", CUT.format(armed=armed, only="*/linked.bc", files='"$file"')
    )
    inputs = ["-shared", o.function(targets=JIT), o.function("other", targets=JIT)]
    armed.write_text("50")
    assert "is the disk full?" in link(*inputs, driver=driver, output="lib.so", status=1).stderr
    armed.unlink()
    link(*inputs, driver=driver, output="lib.so")
    link(o.main(), o.caller(targets=JIT), "./lib.so")
    assert output_of() == "42"


@pytest.mark.quick_cases(4)
@pytest.mark.parametrize("target", [JIT, CPU, NVIDIA, AMD])
@pytest.mark.parametrize("damage", ["zeros", "half zeros", "renamed kernel"])
def test_check_reads_every_image(target, damage):
    link(o.main(), o.first(o.EVERY), options=[f"--device-targets={target}"])
    content = bytearray(Path("app").read_bytes())
    (image,) = (i for i in read_images(Elf(View.of_bytes(bytes(content), "app"))) if i.kernels)
    start, size = image.stored.start, image.stored.size
    if damage == "renamed kernel":  # in the table, since the code may be compressed
        stored = content[start : start + size]
        content = content.replace(b"_ZTS1A", b"_ZTS1Z")
        content[start : start + size] = stored
    else:
        kept = size // 2 if damage == "half zeros" else 0
        content[start + kept : start + size] = bytes(size - kept)
    Path("app").write_bytes(content)
    assert "error[damaged-image]" in run("syclink", "check", "app", status=1).stderr


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("kind", ["object", "archive", "thin archive", "library"])
@pytest.mark.parametrize("how", ["mv -f", "cp -p"])
def test_input_that_changes_during_the_link_stops_it(cache, kind, how):
    name = {"archive": "lib.a", "library": "lib.so"}.get(kind, "f.o")
    for folder, body in (("new", "4*x"), (".", "3*x")):
        os.makedirs(folder, exist_ok=True)
        shutil.copyfile(o.function(body=body, targets=JIT), f"{folder}/f.o")
        if kind == "archive":
            archive(f"{folder}/lib.a", f"{folder}/f.o")
        elif kind == "library":
            link("-shared", f"{folder}/f.o", output=f"{folder}/lib.so")
    given = archive("thin.a", "f.o", flags="qcsT") if kind == "thin archive" else f"./{name}"
    here = os.getcwd()
    swap = f'(cd {here}; rm swap 2>/dev/null && {how} new/{name} {name}); exec "$real" "$@"'
    driver = compiler_with("sycl-post-link", swap)
    inputs = [o.main(), o.caller(targets=JIT), given]
    Path("swap").touch()
    assert re.search(
        f"{name}: it changed during the link", link(*inputs, driver=driver, status=1).stderr
    )
    link(*inputs, driver=driver)
    assert output_of() == "56"


@pytest.mark.full
def test_another_hard_link_to_an_input_is_no_change(cache):
    shutil.copyfile(o.first(JIT), "a.o")
    here = os.getcwd()
    driver = compiler_with("sycl-post-link", f'ln {here}/a.o {here}/b.o; exec "$real" "$@"')
    link(o.main(), "a.o", driver=driver)
    assert Path("b.o").exists()
