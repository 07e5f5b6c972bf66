"""Times Syclink beside plain icpx, in one run. Use `./dev bench`."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import threading
import time
from pathlib import Path

import plot
import workload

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
EDITED = 3
REPEATS = 3


def timed(*command):
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def plain(flags, inputs):
    jobs = f"-fsycl-max-parallel-link-jobs={CORES}"
    return timed("icpx", *flags, jobs, *inputs, RUN_PATH, "-o", "plain")


def ours(flags, inputs):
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


def image_bytes(program):
    listing = subprocess.run(
        ["syclink", "inspect", "--json", program], check=True, capture_output=True
    )
    return sum(image["bytes"] for image in json.loads(listing.stdout)["files"][0]["images"])


def phases():
    """Seconds in each phase of the last link, with the units' summed."""
    spent = {}
    for event in json.loads(Path("trace.json").read_text())["traceEvents"]:
        name = "units" if event["cat"] == "unit" else event["name"]
        spent[name] = round(spent.get(name, 0) + event["dur"] / 1e6, 3)
    return spent


def program_objects(folder, flags, sources):
    texts = {f"source{number}": workload.source_text(number) for number in range(sources)}
    return workload.compile_all(
        WORK / folder, flags, {"main": workload.main_text(sources)} | texts, CORES
    )


def cold_and_edits(sources):
    objects = program_objects("aot", AOT, sources)
    empty_cache()
    yield (
        "cold cache",
        {"plain": plain(AOT, objects), "syclink": ours(AOT, objects), "phases": phases()},
    )
    seen = {agreed_output()}
    runs = [[execute(program)[1] for program in ("plain", "ours")] for _ in range(5)]
    yield (
        "program run",
        dict(zip(("plain", "syclink"), map(min, zip(*runs, strict=True)), strict=True)),
    )
    yield "image bytes", {"plain": image_bytes("plain"), "syclink": image_bytes("ours")}

    for name, kind in (
        ("one kernel edited", "kernel_edit"),
        ("only host code edited", "host_edit"),
    ):
        times = []
        for amount in range(1, REPEATS + 1):
            texts = {f"source{EDITED}": workload.source_text(EDITED, **{kind: amount})}
            workload.compile_all(WORK / "aot", AOT, texts, 1)
            times.append(ours(AOT, objects))
            seen.add(execute("ours")[0])
        yield (
            name,
            {"plain": plain(AOT, objects), "syclink": statistics.median(times), "phases": phases()},
        )
        agreed_output()
    if len(seen) != 1 + 2 * REPEATS:
        raise SystemExit("An edit did not show in the output.")


def ten_programs(sources):
    Path("libwork.a").unlink(missing_ok=True)
    timed("ar", "qcs", "libwork.a", *program_objects("aot", AOT, sources)[1:])
    texts = {f"main{number}": workload.main_text(sources, number) for number in range(10)}
    spent = {"plain": 0, "syclink": 0}
    mains = workload.compile_all(WORK / "mains", AOT, texts, CORES)
    empty_cache()
    for main in mains:
        spent["plain"] += plain(AOT, [main, "libwork.a"])
        spent["syclink"] += ours(AOT, [main, "libwork.a"])
        agreed_output()
    yield "ten programs on one static library, cold", spent


def jit_alone(sources):
    objects = program_objects("jit", JIT, sources)
    pairs = []
    for _ in range(REPEATS):
        empty_cache()
        pairs.append((plain(JIT, objects), ours(JIT, objects)))
    agreed_output()
    yield "spir64 alone, cold", medians(pairs) | {"phases": phases()}


def medians(pairs):
    return dict(
        zip(("plain", "syclink"), map(statistics.median, zip(*pairs, strict=True)), strict=True)
    )


def no_sycl(_sources):
    objects = workload.compile_all(WORK / "none", [], {"main": "int main() {}"}, 1)
    for driver in ("icpx", "g++"):
        command = [driver, *objects, "-o", "none/app"]
        pairs = [(timed(*command), timed("syclink", "link", "--", *command)) for _ in range(40)]
        yield f"no SYCL input, {driver}", medians(pairs)


def with_peak_memory(action):
    """Return the most megabytes that the hook, which does all of Syclink's work, held at once."""
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(0.05):
            for process in Path("/proc").glob("[0-9]*"):
                try:
                    if b"\0hook\0" in (process / "cmdline").read_bytes():
                        peak.append(
                            int((process / "status").read_text().split("VmHWM:")[1].split()[0])
                        )
                except (OSError, IndexError):
                    continue

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        action()
    finally:
        done.set()
        watcher.join()
    return max(peak) / 1024


def scaling(_sources):
    for count in (200, 2000):
        objects = workload.many_objects(WORK / "many", count)
        ours(JIT, objects)
        seconds = statistics.median(ours(JIT, objects) for _ in range(REPEATS))
        if execute("ours")[0] != "42\n":
            raise SystemExit("The program of many objects prints a wrong result.")
        megabytes = with_peak_memory(lambda objects=objects: ours(JIT, objects))
        yield (
            f"{count} objects, warm",
            {"syclink": seconds, "megabytes": megabytes, "phases": phases()},
        )


PARTS = {
    part.__name__: part for part in (cold_and_edits, ten_programs, jit_alone, no_sycl, scaling)
}


def main():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run this part; may repeat")
    parser.add_argument(
        "--sources", type=int, default=32, choices=range(EDITED + 1, 1000), metavar="N"
    )
    parser.add_argument("--plot", type=Path, help="write a chart to this SVG or PNG file")
    arguments = parser.parse_args()
    chart = arguments.plot and arguments.plot.absolute()
    WORK.mkdir(parents=True, exist_ok=True)
    os.chdir(WORK)
    os.environ["SYCLINK_CACHE_DIR"] = str(WORK / "cache")
    results = {}
    for part in arguments.only or PARTS:
        for name, figures in PARTS[part](arguments.sources):
            results[name] = figures
            ratio = f"{figures['plain'] / figures['syclink']:.2f}x" if "plain" in figures else ""
            print(f"{name}: {ratio} {json.dumps(figures)}", flush=True)
    Path("results.json").write_text(json.dumps(results, indent=2))
    if chart:
        plot.draw(results, chart)


if __name__ == "__main__":
    main()
