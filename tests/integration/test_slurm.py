"""`--launcher "srun -n1"` on a real Slurm with two nodes, on loopback."""

import contextlib
import getpass
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from support import objects as o
from support.commands import archive, link, output_of, run
from support.objects import JIT, NVIDIA
from support.servers import HOST, free_ports, running, wait_until

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("cache", "cluster")]

_SETTINGS = """
ClusterName=test
SlurmctldHost={name}({host})
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmdParameters=config_overrides
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
PluginDir={prefix}/plugins
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
NodeName=n1 NodeHostname={name} NodeAddr={host} Port={ports[1]} CPUs=1
NodeName=n2 NodeHostname={name} NodeAddr={host} Port={ports[2]} CPUs=1
PartitionName=all Nodes=n1,n2 Default=YES State=UP
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, prefix = tmp_path_factory.mktemp("slurm"), Path(os.environ["SYCLINK_DEV_DIR"], "slurm")
    assert prefix.exists(), "./dev installs Slurm only where apt has a Debian source"
    name = socket.gethostname().partition(".")[0]
    assert socket.gethostbyname(name).startswith("127."), "Slurm listens where the host's name is"
    values = {"name": name, "host": HOST, "user": getpass.getuser(), "ports": free_ports(3)}
    (folder / "slurm.conf").write_text(_SETTINGS.format(folder=folder, prefix=prefix, **values))
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as stack:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        patch.setenv("PATH", f"{os.environ['PATH']}:{prefix}/bin")
        node = ["slurmd", "-D", "-d", prefix / "bin/slurmstepd", "-N"]
        commands = (["slurmctld", "-D"], [*node, "n1"], [*node, "n2"])
        daemons = [stack.enter_context(running(command, folder)) for command in commands]
        log = (folder / "log").read_text

        def is_up():
            assert [daemon.poll() for daemon in daemons] == [None] * 3, log()
            return run("sinfo", "-hN", "-o%T", status=None).stdout.split() == ["idle"] * 2

        wait_until(is_up, log)
        yield


def queue(*states):
    return run("squeue", "-h", "-o%i", *(f"-t{state}" for state in states)).stdout.split()


def ptxas(body):
    text = f'#!/bin/sh\ncd {os.getcwd()}\n{body}\nexec {shutil.which("ptxas")} "$@"\n'
    Path("ptxas").write_text(text)
    Path("ptxas").chmod(0o755)
    return f"--ptxas-path={os.getcwd()}/ptxas"


def start(*arguments, options=()):
    command = ["syclink", "link", "--launcher=srun -n1", *options, "--", "icpx", o.main()]
    return subprocess.Popen(
        [*command, *arguments, "-o", "app"],
        start_new_session=True,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def test_units_spread_over_both_nodes():
    # Only the nodes have ptxas, so no unit can stay here. Each node's job waits for the other's.
    Path("job").write_text(
        f"""ln -sf {shutil.which("ptxas")} ptxas; touch "$SLURMD_NODENAME"
        until [ -e n1 -a -e n2 ]; do sleep 0.1; done; exec "$@"
        """
    )
    inputs = [o.main(), o.first(o.EVERY), "-u", "second", archive("lib.a", o.second(o.EVERY))]
    targets = f"--device-targets={JIT},{NVIDIA}"
    options = [targets, "-j4", f"--launcher=srun -n1 sh {os.getcwd()}/job"]
    link(f"--ptxas-path={os.getcwd()}/ptxas", *inputs, options=options)
    assert output_of() == "11 22"
    link(*inputs, options=[targets], output="local", env={"SYCLINK_CACHE_DIR": "other"})
    assert Path("app").read_bytes() == Path("local").read_bytes()


def test_cancelled_job_runs_again():
    slow = ptxas("mkdir once 2> /dev/null && echo $SLURM_JOB_ID > id && mv id job && sleep 600")
    process = start(slow, o.first(o.EVERY), options=["--summary", f"--device-targets={NVIDIA}"])
    wait_until(Path("job").exists)
    run("scancel", Path("job").read_text().strip())
    assert f"sent {NVIDIA}/A.o again" in process.communicate()[1]
    assert process.returncode == 0


def test_compilers_error_is_not_sent_again():
    failing = ptxas("echo >> runs; echo last words >&2; exit 1")
    process = start(failing, o.first(o.EVERY), options=[f"--device-targets={NVIDIA}"])
    assert "last words" in process.communicate()[1]
    assert (process.returncode, Path("runs").read_text()) == (1, "\n")


@pytest.mark.parametrize("state", ["running", "pending"])
@pytest.mark.parametrize(
    ("kill", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGKILL)]
)
def test_stopped_link_leaves_no_job(kill, number, state):
    wait_until(lambda: not queue())
    slow = ptxas("touch started; sleep 600")
    held = ["--launcher=srun -n1 --hold"] if state == "pending" else []
    process = start(slow, o.first(o.EVERY), options=[f"--device-targets={NVIDIA}", *held])
    wait_until(lambda: queue(state) and (held or Path("started").exists()))
    kill(process.pid, number)
    process.communicate()
    wait_until(lambda: not queue(), queue)
    assert not Path("app").exists()
