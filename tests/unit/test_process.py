import os
import signal
import subprocess
import sys
import textwrap

import pytest
from support.processes import survivors
from syclink import process
from syclink.errors import ToolError

PRELUDE = """
import os, signal, subprocess, sys
from syclink import process
from syclink.cli import cache, main

def run(words, open_cache):
{}

process._GRACE_SECONDS = 1
cache.run = run
sys.exit(main.main(["cache"]))
"""


def assert_stops_whole(body):
    """Run `body` as a command of ours that is asked to stop, in a session of its own."""
    source = PRELUDE.format(textwrap.indent(textwrap.dedent(body), "    "))
    child = subprocess.Popen([sys.executable, "-c", source], start_new_session=True)
    assert child.wait() == 128 + signal.SIGTERM
    assert survivors(child.pid) == []


@pytest.mark.parametrize("function", ["call", "capture"])
@pytest.mark.parametrize(
    "tool",
    [
        pytest.param("trap 'sleep 60 & exit' TERM; sleep 60 & kill $PPID; wait", id="orphan"),
        pytest.param("trap '' TERM; kill $PPID; while :; do sleep 9 & sleep .01; done", id="deaf"),
    ],
)
def test_tool_that_starts_others_while_it_is_stopped(function, tool):
    assert_stops_whole(f"process.{function}(['sh', '-c', {tool!r}])")


def test_signal_before_we_wait_for_a_tool():
    assert_stops_whole("""
        process.start(["sleep", "60"])
        signal.raise_signal(signal.SIGTERM)
    """)


@pytest.mark.parametrize("function", ["call", "capture"])
def test_tool_that_is_just_starting_has_ended_before_its_files_are_removed(function):
    assert_stops_whole(f"""
        spawn, started = os.posix_spawnp, []
        def spawn_then_signal(*arguments, **keywords):
            started.append(spawn(*arguments, **keywords))
            signal.raise_signal(signal.SIGTERM)
        os.posix_spawnp = spawn_then_signal
        try:
            process.{function}(["sleep", "60"])
        finally:
            assert process.parent_of(started[0]) is None
    """)


def test_capture_keeps_all_that_parallel_writers_print_and_leaks_no_descriptor():
    before = os.listdir("/proc/self/fd")
    script = "cat; for w in 1 2 3; do for n in $(seq 9000); do echo $w; done & done; wait"
    result = process.capture(["sh", "-c", f"{script}; echo done >&2; exit 3"])
    assert (result.status, result.messages) == (3, "done\n")
    assert sorted(result.output.split()) == sorted("123" * 9000)
    with pytest.raises(ToolError, match="cannot run absent-tool: No such file"):
        process.capture(["absent-tool"])
    assert os.listdir("/proc/self/fd") == before


def test_capture_finds_a_tool_on_the_path_that_it_is_given(tmp_path):
    (tmp_path / "false").write_text("#!/bin/sh\necho ours")
    (tmp_path / "false").chmod(0o755)
    assert process.capture(["false"], {"PATH": str(tmp_path)}).output == "ours\n"


def test_capture_kills_a_tool_only_at_its_time_limit():
    assert process.capture(["sleep", "60"], seconds=0.05).status == -signal.SIGKILL
    assert process.capture(["true"], seconds=60).status == 0
