import contextlib
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, link, output_of, run, shared
from support.objects import CPU, JIT, NVIDIA
from support.processes import survivors


@pytest.fixture
def temporary(tmp_path, monkeypatch, cache):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / "tmp"


def script(name, body):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(f"#!/bin/sh\n{body}\n")
    Path(name).chmod(0o755)
    return Path(name).absolute()


def start_and_wait_for(flag_file, *words):
    command = ["syclink", "link", "--", *words, "-o", "app"]
    process = subprocess.Popen(
        command,
        start_new_session=True,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # a background job ignores it
    )
    while not os.path.exists(flag_file):
        assert process.poll() is None
        time.sleep(0.02)
    return process


def leftovers(temporary):
    return [*temporary.glob(".syclink*"), *Path().glob(".syclink*")]


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("driver", ["icpx", "g++"])
@pytest.mark.parametrize(
    ("kill", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_interrupt_leaves_no_process_and_no_file(temporary, driver, kill, number):
    slow = script("ptxas", f"touch {os.getcwd()}/started; sleep 60")
    process = start_and_wait_for(
        "started", driver, f"--ptxas-path={slow}", o.main(), o.first(o.EVERY)
    )
    kill(process.pid, number)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + number
    assert survivors(process.pid) == []
    assert [*temporary.iterdir(), *leftovers(temporary)] == []
    assert not Path("app").exists()


def test_interrupt_ends_what_a_tool_starts_as_it_stops(temporary):
    last_act = "trap 'sleep 60 >/dev/null 2>&1 & exit 1' TERM"
    slow = script("ptxas", f"{last_act}; sleep 60 & touch {os.getcwd()}/started; wait")
    process = start_and_wait_for(
        "started", "icpx", f"--ptxas-path={slow}", o.main(), o.first(o.EVERY)
    )
    process.terminate()
    assert "Traceback" not in process.communicate()[1]
    assert survivors(process.pid) == []


def test_link_killed_while_the_linker_writes(temporary):
    slow = script("tools/ld", f'{shutil.which("ld")} "$@"; touch {os.getcwd()}/written; sleep 60')
    process = start_and_wait_for("written", "g++", f"-B{slow.parent}/", o.main(), o.first(JIT))
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert not Path("app").exists()
    while survivors(process.pid):
        time.sleep(0.02)
    assert leftovers(temporary)
    link(o.main(), o.first(JIT), driver="g++")
    assert leftovers(temporary) == []
    assert output_of() == "11"


@pytest.mark.full
def test_link_killed_at_any_moment(temporary, empty_cache):
    words = [o.main(), o.caller(), archive("lib.a", o.function())]
    command = ["syclink", "link", f"--device-targets={JIT}", "--", "icpx", *words, "-o", "app"]
    log = Path("log").absolute()
    run(*command, env={"SYCLINK_LOG": log})
    steps = log.read_text().count("\n")
    # A moment is a line of the log, so that it falls inside the link on a machine of any speed.
    landed = 0
    for moment in random.Random(1).sample(range(1, steps), 20):
        shutil.rmtree(empty_cache)
        Path("app").unlink()
        log.write_text("")
        environment = os.environ | {"SYCLINK_LOG": str(log)}
        process = subprocess.Popen(
            command, start_new_session=True, env=environment, stderr=subprocess.PIPE
        )
        while log.read_text().count("\n") < moment and process.poll() is None:
            time.sleep(0.002)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()  # as a build tool waits for the end of the output
        is_killed = process.returncode == -signal.SIGKILL
        if Path("app").exists():
            assert output_of() == "42"
        else:
            landed += is_killed
        run(*command)
        assert output_of() == "42"
        if landed == 6:
            break
    assert landed == 6


def test_crashing_backend(temporary):
    crashing = script("ptxas", "echo last words >&2; kill -SEGV $$")
    words = [f"--ptxas-path={crashing}", o.main(), o.first(o.EVERY)]
    message = link(*words, status=1).stderr
    assert f"failed to link for {NVIDIA}" in message
    assert "last words" in message
    assert [*temporary.iterdir(), *leftovers(temporary)] == []
    script("ptxas", f'exec {shutil.which("ptxas")} "$@"')
    link(*words)
    assert output_of() == "11"


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("kibibytes", [1, 6, 12, 24])
def test_writes_that_fail_as_on_a_full_disk(temporary, empty_cache, kibibytes):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (kibibytes << 10,) * 2)

    # With sycl.hpp, the program is past the largest limit.
    inputs = [o.main(), o.real_caller(), o.function(targets=CPU)]
    command = ["syclink", "link", f"--device-targets={CPU}", "--", "g++", *inputs, "-o", "app"]
    assert run(*command, preexec_fn=limit, status=1).stderr
    assert not Path("app").exists()
    assert leftovers(temporary) == []
    run(*command)
    assert output_of() == "42"


def damaged_inputs():
    content = o.first(JIT).read_bytes()
    bitcode = content.index(b"BC\xc0\xde")
    library = Path(archive("whole.a", o.first(JIT))).read_bytes()
    shared("whole", o.function(targets=o.EVERY))
    linked = Path("libwhole.so").read_bytes()
    manifest = linked.index(b"SYCLINK\0") + 30
    return {
        "cut.o": content[: len(content) // 2],
        "magic.o": content[:bitcode] + b"junk" + content[bitcode + 4 :],
        "bits.o": content[: bitcode + 60] + b"\xff" * 900 + content[bitcode + 960 :],
        "cut.a": library[:-2000],
        "header.a": library.replace(b"`\n", b"??", 2),
        "manifest.so": linked[:manifest] + b"\xff" * 8 + linked[manifest + 8 :],
    }


def test_damaged_input_is_named_and_left_alone():
    for name, content in damaged_inputs().items():
        Path(name).write_bytes(content)
        message = link(o.main(), o.second(), name, status=1).stderr
        assert message.startswith(f"syclink: error: {name}"), message
        assert run("syclink", "inspect", name, status=1).stderr.startswith(
            f"syclink: error: {name}"
        )
        assert Path(name).read_bytes() == content


def test_thin_archive_whose_member_is_gone():
    archive("lib.a", shutil.copy(o.first(), "a.o"), flags="rcsT")
    os.unlink("a.o")
    assert (
        "lib.a: this thin archive's member a.o is missing"
        in link(o.main(), "lib.a", status=1).stderr
    )


def test_output_that_is_also_an_input_is_not_lost():
    content = Path(shutil.copy(o.first(JIT), "a.o")).read_bytes()
    run("syclink", "link", "--", "icpx", o.main(), "a.o", "-o", "./a.o", status=2)
    assert Path("a.o").read_bytes() == content


def test_output_folder_that_is_missing():
    assert "nowhere" in link(o.main(), o.first(JIT), output="nowhere/app", status=1).stderr


def test_no_compiler():
    result = link(o.main(), o.first(), driver="g++", env={"SYCLINK_COMPILER": "nothing"}, status=1)
    assert "SYCLINK_COMPILER names 'nothing'" in result.stderr
    result = link(o.main(), o.first(), driver="g++", env={"SYCLINK_COMPILER": "g++"}, status=1)
    assert "is not a working SYCL compiler" in result.stderr


def test_input_that_we_cannot_see_is_not_lost_in_silence():
    hiding = script(
        "tools/ld", f'exec {shutil.which("ld")} "$@" {o.second()} -lsycl -L{o.prefix_of()}/lib'
    )
    Path("first.cpp").write_text('extern "C" int first() { return 1; }')
    for first in ("first.cpp", o.first(JIT)):
        message = link(f"-B{hiding.parent}/", o.main(), first, driver="g++", status=1).stderr
        assert "took kernels from a file that Syclink did not find on the link line: B" in message
