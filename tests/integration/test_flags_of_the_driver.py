"""Each flag in the compiler's help does what it does for plain icpx, or is refused by name."""

import os
import re
from pathlib import Path

import pytest
from support import objects as o
from support.commands import link, run
from support.compiles import QUICK


def files_in(folder):
    return sorted(
        str(each.relative_to(folder)) for each in Path(folder).rglob("*") if each.is_file()
    )


@pytest.mark.quick_cases(2)
@pytest.mark.parametrize("output", ["-o out/app", ""])
@pytest.mark.parametrize(
    "flags",
    [
        *("-MMD -g -gsplit-dwarf", "-MD -MF my.d -MT target", "-MD -MP", "-Wp,-MD,my.d"),
        *("-ftest-coverage", "-fsave-optimization-record", "-fstack-usage", "-save-stats"),
        *("-MJ my.json", "--serialize-diagnostics my.dia", "-qopt-report"),
    ],
)
def test_command_that_compiles_and_links_leaves_plains_files(flags, output):
    text = f"{QUICK}int main(int n, char **) {{ entry<class K>([p = &n] {{ *p = 1; }}); }}"
    for way, prefix in (("plain", []), ("ours", ["syclink", "link", "--"])):
        Path(way, "out").mkdir(parents=True)
        Path(way, "k.cpp").write_text(text)
        run(*prefix, "icpx", "-fsycl", "-w", *flags.split(), "k.cpp", *output.split(), cwd=way)
    # Plain icpx names some files after a temporary one, and so differently each time.
    ours, plain = (
        {re.sub(r"-[0-9a-f]{6}\b", "", n) for n in files_in(w)} for w in ("ours", "plain")
    )
    assert ours == plain
    for name in (name for name in plain if name.endswith(".d")):
        targets = {Path(way, name).read_text().partition(":")[0] for way in ("ours", "plain")}
        assert len(targets) == 1


@pytest.mark.parametrize("flag", ["-save-offload-code=saved", "-save-temps"])
def test_device_code_is_saved_with_a_warm_cache_too(flag):
    o.needs((2025, 3))
    for folder in ("cold", "warm"):
        Path(folder, "saved").mkdir(parents=True)
        run("syclink", "link", "--", "icpx", "-fsycl", flag, o.main(), o.first(), cwd=folder)
        kinds = {each.read_bytes()[:4] for each in Path(folder).rglob("*") if each.is_file()}
        assert b"\x03\x02\x23\x07" in kinds, "no file is SPIR-V"


@pytest.mark.parametrize(
    "flags", ["-DNDEBUG -Wp,-UNDEBUG", "-Werror=unused-member-function", ">&-"]
)
def test_compile_that_plain_icpx_runs(flags):
    Path("k.cpp").write_text(
        f"{QUICK}static void fill(int *p) {{ unnamed([=] {{ *p = 1; }}); }} void f() {{ fill(0); }}"
    )
    assert run("sh", "-c", f"syclink compile -- icpx -fsycl -c k.cpp {flags}").stderr == ""


def test_wrapper_does_not_find_itself_through_a_symbolic_link():
    Path("wrappers").symlink_to(run("syclink", "wrapper-dir").stdout.strip())
    path = f"{Path('wrappers').absolute()}:{os.environ['PATH']}"
    assert "Compiler" in run("timeout", "60", "icpx", "--version", env={"PATH": path}).stdout


def test_flag_that_cannot_be_honoured_is_refused_by_name():
    assert (
        "--emit-static-lib is not"
        in link("-fsycl", "--emit-static-lib", o.first(), status=2).stderr
    )
