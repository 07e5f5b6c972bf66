"""Runs and measures links by Syclink and by the plain compiler."""

import contextlib
import json
import os
import resource
import shutil
import statistics
import subprocess
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / ".dev/bench"
CORES = len(os.sched_getaffinity(0))
JIT = ["-fsycl", "-O2"]
AOT = [
    *JIT,
    "-fsycl-targets=spir64_x86_64,nvidia_gpu_sm_90",
    f"--cuda-path={os.environ['CUDA_PATH']}",
]
RUN_PATH = f"-Wl,-rpath,{Path(shutil.which('icpx')).parents[1] / 'lib'}"
REPEATS = 3


def timed(*command):
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def plain(flags, inputs):
    jobs = f"-fsycl-max-parallel-link-jobs={CORES}"
    return timed("icpx", *flags, jobs, *inputs, RUN_PATH, "-o", "plain")


def ours(flags, inputs):
    Path("trace.json").unlink(missing_ok=True)
    return timed(
        "syclink", "link", "--trace=trace.json", "--", "icpx", *flags, *inputs, "-o", "ours"
    )


def empty_cache():
    shutil.rmtree(os.environ["SYCLINK_CACHE_DIR"], ignore_errors=True)


def execute(program):
    """Run a program. Return what it printed, and the seconds that its kernels took."""
    result = subprocess.run([f"./{program}"], check=True, capture_output=True, text=True)
    return result.stdout, float(result.stderr or 0)


def agreed_output():
    output = execute("ours")[0]
    if output != execute("plain")[0]:
        raise SystemExit("The two programs print different results.")
    return output


def _inspect(file):
    listing = subprocess.run(
        ["syclink", "inspect", "--json", file], check=True, capture_output=True
    )
    return json.loads(listing.stdout)["files"][0]


def image_bytes(program):
    return sum(image["bytes"] for image in _inspect(program)["images"])


def kernels_of(file):
    return _inspect(file)["kernels"]


def phases():
    """Return the seconds spent in each phase of the last link, with all units summed as one."""
    spent = {}
    for event in json.loads(Path("trace.json").read_text())["traceEvents"]:
        name = "units" if event["cat"] == "unit" else event["name"]
        spent[name] = round(spent.get(name, 0) + event["dur"] / 1e6, 3)
    return spent


def medians(pairs):
    return dict(
        zip(("plain", "syclink"), map(statistics.median, zip(*pairs, strict=True)), strict=True)
    )


def _with_samples(action, sample, seconds=0.05):
    """Run an action. Return its result, and the most that `sample` gave meanwhile."""
    samples, done = [0], threading.Event()

    def watch():
        while not done.wait(seconds):
            samples.append(sample())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return action(), max(samples)
    finally:
        done.set()
        watcher.join()


def _megabytes(file, field, is_wanted):
    """Yield a field of /proc/PID/`file` for each process whose folder there is wanted."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            if is_wanted(process):
                yield int((process / file).read_text().split(f"{field}:")[1].split()[0]) / 1024


def with_peak_memory(action):
    """Run an action, and return the peak megabytes of the link hook, which does all the work."""

    def is_hook(process):
        return b"\0hook\0" in (process / "cmdline").read_bytes()

    return _with_samples(action, lambda: max(_megabytes("status", "VmHWM", is_hook), default=0))[1]


def with_peak_memory_in(folder, action):
    """Run an action. Return its result, and the most that the processes in a folder held at once.

    Only anonymous memory counts, since the pages of the compiler's own files are shared. A page
    that a forked process shares with its parent counts once.
    """

    def is_inside(process):
        return (process / "cwd").readlink().is_relative_to(folder.resolve())

    return _with_samples(
        action, lambda: sum(_megabytes("smaps_rollup", "Pss_Anon", is_inside)), 0.25
    )


def processor_seconds(action):
    """Return what an action returns, and the processor time of the commands that it ran."""

    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    return action(), spent() - before


def work_of(*command):
    """Run a command, and return its processor time."""
    return processor_seconds(lambda: timed(*command))[1]


def work_side_by_side(*commands):
    """Return commands' processor times. They run at once, so that noise slows all alike."""
    children = [subprocess.Popen(list(map(str, c)), stdout=subprocess.DEVNULL) for c in commands]
    return [processor_seconds(lambda child=child: _succeed(child))[1] for child in children]


def _succeed(child):
    if child.wait():
        raise subprocess.CalledProcessError(child.returncode, child.args)


def unit_seconds():
    """List how long each unit of the last link took to build."""
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    return [event["dur"] / 1e6 for event in events if event["cat"] == "unit"]


def cold_pairs(flags, inputs, repeats=REPEATS):
    """Time both links from an empty cache, several times. Return the medians."""
    pairs = []
    for _ in range(repeats):
        empty_cache()
        pairs.append((plain(flags, inputs), ours(flags, inputs)))
    return medians(pairs) | {"phases": phases()}
