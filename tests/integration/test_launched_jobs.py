"""What becomes of a launcher's jobs. test_slurm.py has the same on a real scheduler."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, link, output_of
from support.objects import CPU, JIT, NVIDIA
from support.servers import wait_until
from syclink.process import parent_of

pytestmark = pytest.mark.usefixtures("cache")


def script(name, body):
    Path(name).write_text(f"#!/bin/sh\ncd {os.getcwd()}\n{body}\n")
    Path(name).chmod(0o755)
    return Path(name).absolute()


def through(body, *arguments, target=JIT, options=(), status=0):
    """What a link through this launcher said, and how many jobs it sent."""
    Path("jobs").write_text("")
    launcher = script("launcher", f"echo >> jobs\n{body}")
    options = [f"--launcher={launcher}", f"--device-targets={target}", "--summary", *options]
    said = link(o.main(), *arguments or [o.first(o.EVERY)], options=options, status=status).stderr
    return said, len(Path("jobs").read_text())


def test_job_that_is_stopped_runs_again():
    first_time = "mkdir once 2> /dev/null && kill -TERM $$"
    ptxas = script("ptxas", f'{first_time}\nexec {shutil.which("ptxas")} "$@"')
    words = [f"--ptxas-path={ptxas}", o.first(o.EVERY)]
    said, jobs = through('echo queued >&2; exec "$@"', *words, target=f"{NVIDIA}")
    assert jobs == 2
    assert f"sent {NVIDIA}/A.o again" in said
    assert "queued" not in said  # or the cache would repeat it for good


def test_job_that_never_runs_is_sent_three_times():
    said, jobs = through("echo no such partition >&2; exit 1", status=1)
    assert jobs == 3
    assert re.search("after 3 attempts.*did not start.*\nno such partition", said)


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("end", ["exit 1", "kill -SEGV $$"])
def test_compilers_own_error_is_final(end):
    ptxas = script("ptxas", f"echo last words >&2; {end}")
    said, jobs = through(
        'exec "$@"', f"--ptxas-path={ptxas}", o.first(o.EVERY), target=NVIDIA, status=1
    )
    assert jobs == 1
    assert "last words" in said


@pytest.mark.full
def test_cpu_image_is_not_compiled_for_another_machine(cache):
    elsewhere = 'CL_CONFIG_CPU_TARGET_ARCH=corei7 exec "$@"'
    said, _ = through(elsewhere, target=CPU)
    assert f"kept {CPU} on this machine" in said
    launched = Path("app").read_bytes()
    shutil.rmtree(cache / "v1/units")
    link(o.main(), o.first(o.EVERY), options=[f"--device-targets={CPU}"])
    assert Path("app").read_bytes() == launched

    said, jobs = through(elsewhere, target=CPU, options=[f"--backend-options={CPU}=-march=avx2"])
    assert (jobs, "kept" in said, output_of()) == (1, False, "11")


def test_cheap_units_do_not_wait_for_a_busy_scheduler(cache):
    entries = f"ls {cache}/v1/units/*/* | grep -qv '\\.'"
    held = f'until {entries}; do sleep 0.1; done 2> /dev/null; exec "$@"'
    words = [o.first(JIT), "-u", "second", archive("lib.a", o.second())]
    said, jobs = through(held, *words, options=["-j8"])
    assert "2 built" in said
    assert (jobs, output_of()) == (1, "11 22")


def test_killing_only_the_command_ends_its_link():
    launcher = script("launcher", "echo $$ $PPID > started; mv started pids; exec sleep 600")
    command = ["syclink", "link", f"--launcher={launcher}", "--", "icpx", o.main(), o.first(JIT)]
    with subprocess.Popen([*command, "-o", "app"]) as process:
        wait_until(Path("pids").exists)
        process.kill()
    job, hook = map(int, Path("pids").read_text().split())
    wait_until(lambda: parent_of(job) is None and parent_of(hook) is None)
    assert [*Path().glob("app"), *Path().glob(".syclink*")] == []
