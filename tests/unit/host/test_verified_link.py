"""A whole link, with the real ld, enforces each check. Only the unit's images are given."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support.commands import ROOT
from support.recorded_compiler import icpx  # noqa: F401
from support.written_images import Image, device_object, listing, spirv
from syclink import link as device_link
from syclink.cache import counts
from syclink.device.extraction import Extractor
from syclink.errors import InputError, ReportedError, SyclinkError, ToolError
from syclink.formats import compression, elf
from syclink.formats.elf.writer import NewSection, write_object
from syclink.formats.files import View
from syclink.formats.stored import interface
from syclink.host import image_object
from syclink.host.linker import removed_if_killed
from syclink.inputs.reading import LinkCommand
from syclink.inputs.selection import Selector
from syclink.linkline.ld import LdLine
from syclink.linkline.options import LinkOptions
from syclink.plan.request import OutputKind
from syclink.settings import read_settings
from syclink.toolchain.link.device_linker import DeviceLinker

# ruff: noqa: F811 - the fixture is imported

STORED = ROOT / "tests/stored"
BUNDLE = "__CLANG_OFFLOAD_BUNDLE__sycl-spir64-unknown-unknown"
LD, PATH, A = shutil.which("ld"), os.environ["PATH"], "_ZTS1A"
WITHOUT_UNITS = 'for word do shift; case $word in */unit-*) ;; *) set -- "$@" "$word" ;; esac; done'


@pytest.fixture
def link(icpx, monkeypatch):
    """Links a.o, which has the kernel A. The shell commands `before` and `after` surround ld."""
    bitcode = elf.Elf(View.of_file(str(STORED / "options-1.o"))).read(BUNDLE)
    Path("a.o").write_bytes(
        write_object([NewSection(BUNDLE, elf.SHF_EXCLUDE, bitcode), listing(A)])
    )
    (icpx.prefix / "lib/libsycl-crt.bc").unlink()  # reading it would take most of the time
    monkeypatch.setenv("PATH", PATH)
    monkeypatch.setattr(Extractor, "for_backend", lambda *_: b"bitcode")

    def link(
        *words, image=None, options=(), before="", after="", meanwhile=lambda: None, kind=None
    ):
        def build(*_):
            meanwhile()
            return device_object(image or Image([A])), ""

        monkeypatch.setattr(DeviceLinker, "link_together", build)
        linker = icpx.write("bin/ld", f'#!/bin/sh\n{before}\n{LD} "$@" || exit\n{after}\n')
        line = LdLine(["a.o", "-e0", "-o", "app", *words])
        kind = kind or (OutputKind.SHARED_LIBRARY if line.shared else OutputKind.PROGRAM)
        settings = read_settings(LinkOptions(options))
        return device_link.run(LinkCommand(kind, line, str(linker)), settings, icpx.compiler())

    return link


def test_sound_link_keeps_its_output_and_says_nothing(link, capfd):
    assert [name for each in link().units for name, _ in each.kernels] == [A]
    assert spirv([A]) in Path("app").read_bytes()
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("words", [[], ["-shared"], ["--oformat=binary"]])
def test_output_that_lost_its_images_is_removed(link, capsys, words):
    with pytest.raises(ReportedError):
        link(*words, before=WITHOUT_UNITS)
    assert "error[kernel-without-image]: app" in capsys.readouterr().err
    assert not Path("app").exists()


@pytest.mark.parametrize("words", [[], ["--oformat=elf64-x86-64"]])
def test_file_that_the_linker_left_is_what_is_checked(link, capsys, words):
    Path("other").write_bytes(write_object([listing(A)]))
    with pytest.raises(ReportedError):
        link(*words, after="mv other app 2>/dev/null; :")
    assert "error[kernel-without-image]" in capsys.readouterr().err


@pytest.mark.parametrize("after", ["rm -f app", "echo text > app"])
def test_linker_that_claims_success_without_an_output(link, after):
    with pytest.raises((InputError, FileNotFoundError), match="app"):
        link(after=after)
    assert not Path("app").exists()


@pytest.fixture
def exporting(monkeypatch):
    """The words that link a library which exports device functions, under a version script."""
    _, bitcode = interface.read(elf.Elf(View.of_file(f"{STORED}/interface-1/libopen.so")))
    (code,) = map(compression.inflate, bitcode.values())
    host = NewSection(".text", elf.SHF_ALLOC, defines=["_Z5outeri", "_Z5scalei"])
    Path("f.o").write_bytes(write_object([NewSection(BUNDLE, elf.SHF_EXCLUDE, code), host]))
    Path("script").write_text("{ global: _Z*; local: *; };")
    monkeypatch.setattr(Extractor, "for_storage", lambda *_: code)
    return ["-shared", "f.o", "--version-script=script"]


def test_library_whose_guards_are_hidden_is_removed(link, exporting, capsys):
    assert len(link(*exporting).guards_exported) == 2
    original = "for w do shift; case $w in --version-script*) w=--version-script=script ;; esac\n"
    with pytest.raises(ReportedError):
        link(*exporting, before=original + 'set -- "$@" "$w"; done')
    assert "error[unguarded-copy]" in capsys.readouterr().err
    assert not Path("app").exists()


def test_dependency_file_lists_every_input_and_no_temporary_file(link, exporting):
    earlier = f"{STORED}/mark-1.so"
    link(*exporting, "--dependency-file=app.d", options=[f"--compatible-with={earlier}"])
    listed = Path("app.d").read_text().replace(":", " ").replace("\\", " ").split()
    assert set(listed) == {"app", "a.o", "f.o", "script", earlier}


def test_second_link_takes_its_unit_from_the_cache(link, icpx):
    link()
    first = Path("app").read_bytes()
    link(meanwhile=pytest.fail)
    assert Path("app").read_bytes() == first
    totals = icpx.compiler().cache.totals()
    assert (totals[counts.HITS], totals[counts.MISSES]) == (1, 1)


def test_allowed_finding_keeps_the_output(link, capsys):
    link(before=WITHOUT_UNITS, options=["--allow=kernel-without-image"])
    assert (Path("app").exists(), capsys.readouterr().err) == (True, "")


@pytest.mark.parametrize("strip", [False, True], ids=["binary", "no section table"])
def test_output_that_cannot_be_read_is_checked_through_a_second_link(link, strip):
    def zeros(at, count):
        return f"dd if=/dev/zero of=app bs=1 seek={at} count={count} conv=notrunc status=none"

    if strip:
        link(after=f"{zeros(40, 8)}; {zeros(60, 4)}")
    else:
        link("--oformat=binary")
    assert spirv([A]) in Path("app").read_bytes()


def test_output_that_is_no_regular_file_is_neither_read_nor_removed(link):
    Path("app").symlink_to(os.devnull)
    link(before="exit 0")
    with pytest.raises(ReportedError):
        link(before="exit 1")
    assert Path("app").is_symlink()


def test_output_of_a_linker_that_failed_is_removed(link):
    with pytest.raises(ReportedError):
        link(after="exit 1")
    assert not Path("app").exists()


def test_output_with_kernels_from_an_unseen_file_is_removed(link):
    Path("unseen.o").write_bytes(write_object([listing("_ZTS1B")]))
    with pytest.raises(ToolError, match="did not find on the link line: B"):
        link(before='set -- "$@" unseen.o')
    assert not Path("app").exists()


def test_finding_of_the_plan_stops_the_link_before_any_build(link, capsys):
    with pytest.raises(ReportedError):
        link(options=["--device-targets=amd_gpu_gfx90a"], meanwhile=pytest.fail)
    assert "error[no-matching-target]" in capsys.readouterr().err
    assert not Path("app").exists()


def test_finding_in_an_image_stops_the_link(link, capsys):
    with pytest.raises(ReportedError):
        link(image=Image([A], spirv([A], ["missing"])))
    assert "error[undefined-device-symbol]: missing" in capsys.readouterr().err
    assert not Path("app").exists()


def test_compile_leaves_a_finding_in_an_image_to_the_final_link(link, monkeypatch):
    written = []
    monkeypatch.setattr(image_object, "write_finished_object", lambda _, d: written.append(d))
    link(image=Image([A], spirv([A], ["missing"])), kind=OutputKind.FINISHED_OBJECT)
    assert [each.name for each in written[0].findings] == ["undefined-device-symbol"]


def test_separate_link_cannot_add_a_member_to_the_host_link(link, monkeypatch):
    def select_and_force(*given, select=Selector.select):
        selection = select(*given)
        return selection._replace(forced=selection.linked)

    monkeypatch.setattr(Selector, "select", select_and_force)
    with pytest.raises(SyclinkError, match="which the final link would not take"):
        link(kind=OutputKind.SEPARATE_LINK, meanwhile=pytest.fail)


def test_library_that_breaks_its_consumers_is_removed_under_strict(link, capsys):
    options = [f"--compatible-with={STORED}/package-1/lib/libscale.so"]
    link("-shared", options=options)
    assert "warning[incompatible-library]" in capsys.readouterr().err
    assert Path("app").exists()
    with pytest.raises(ReportedError):
        link("-shared", options=[*options, "--strict"])
    assert not Path("app").exists()


def test_input_that_changes_during_the_build_stops_the_link_before_the_linker(link):
    with pytest.raises(InputError, match=r"a\.o: it changed during the link"):
        link(meanwhile=lambda: os.utime("a.o", (0, 0)), before="touch ran")
    assert not Path("ran").exists()


def test_input_that_changes_while_the_linker_runs_removes_the_output(link):
    with pytest.raises(InputError, match=r"a\.o: it changed during the link"):
        link(after="echo >> a.o")
    assert not Path("app").exists()


def test_watchdog_leaves_a_verified_output_and_no_open_file():
    before = os.listdir("/proc/self/fd")
    with removed_if_killed("app"):
        Path("app").touch()
    assert Path("app").exists()
    assert os.listdir("/proc/self/fd") == before


def test_watchdog_removes_what_the_linker_writes_after_the_link_is_killed():
    done, held = os.pipe()  # it reads as empty once the watchdog and the linker have ended
    os.set_inheritable(held, True)
    if not (child := os.fork()):
        try:
            os.setpgid(0, 0)
            with removed_if_killed("app"):
                script = "while [ $(cut -d' ' -f4 /proc/$$/stat) = $0 ]; do :; done; touch app ran"
                command = ["sh", "-c", script, str(os.getpid())]
                subprocess.Popen(command, close_fds=False, process_group=0)
                os.killpg(os.getpid(), signal.SIGKILL)
        finally:
            os._exit(1)
    os.close(held)
    assert os.read(done, 1) == b""
    os.close(done)
    os.waitpid(child, 0)
    assert os.listdir() == ["ran"]
