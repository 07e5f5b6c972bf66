import signal
import subprocess
import sys
import textwrap

import pytest
from support.processes import survivors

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


@pytest.mark.parametrize(
    ("function", "spawn"), [("call", "os.posix_spawnp"), ("capture", "subprocess.Popen")]
)
def test_tool_that_is_just_starting_has_ended_before_its_files_are_removed(function, spawn):
    assert_stops_whole(f"""
        spawn, started = {spawn}, []
        def spawn_then_signal(*arguments, **keywords):
            started.append(spawn(*arguments, **keywords))
            signal.raise_signal(signal.SIGTERM)
        {spawn} = spawn_then_signal
        try:
            process.{function}(["sleep", "60"])
        finally:
            assert process.parent_of(getattr(started[0], "pid", started[0])) is None
    """)
