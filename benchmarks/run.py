"""Times Syclink and plain icpx in the same run. Use `./dev bench`."""

import argparse
import json
import os
import statistics
from pathlib import Path

import clean_builds
import compiles
import first_launch
import plot
import remote
import save_to_run
import shapes
import uneven
import workload
from measure import (
    AOT,
    CORES,
    JIT,
    REPEATS,
    WORK,
    agreed_output,
    cold_pairs,
    empty_cache,
    execute,
    image_bytes,
    medians,
    ours,
    phases,
    plain,
    timed,
    with_peak_memory,
)

EDITED = 3
LIBRARY_SOURCES = 8


def program_objects(folder, flags, sources):
    texts = {f"source{number}": workload.source_text(number) for number in range(sources)}
    return workload.compile_all(
        WORK / folder, flags, {"main": workload.main_text(sources)} | texts, CORES
    )


def cold_and_edits(sources):
    objects = program_objects("aot", AOT, sources)
    yield "cold cache", cold_pairs(AOT, objects, repeats=1)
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
        theirs = plain(AOT, objects)
        agreed_output()
        yield name, {"plain": theirs, "syclink": statistics.median(times), "phases": phases()}
    if len(seen) != 1 + 2 * REPEATS:
        raise SystemExit("An edit did not show in the output.")


def ten_programs(sources):
    members = min(sources, LIBRARY_SOURCES)
    Path("libwork.a").unlink(missing_ok=True)
    timed("ar", "qcs", "libwork.a", *program_objects("aot", AOT, sources)[1 : 1 + members])
    texts = {f"main{number}": workload.main_text(members, number) for number in range(10)}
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
    figures = cold_pairs(JIT, objects)
    agreed_output()
    yield "spir64 alone, cold", figures


def no_sycl(_sources):
    objects = workload.compile_all(WORK / "none", [], {"main": "int main() {}"}, 1)
    for driver in ("icpx", "g++"):
        command = [driver, *objects, "-o", "none/app"]
        pairs = [(timed(*command), timed("syclink", "link", "--", *command)) for _ in range(40)]
        yield f"no SYCL input, {driver}", medians(pairs)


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
    part.__name__: part
    for part in (
        save_to_run.save_to_run,
        save_to_run.clean_compiles,
        clean_builds.intel_targets,
        clean_builds.heavy_source,
        clean_builds.precompiled_header,
        clean_builds.small_programs,
        first_launch.first_launch,
        shapes.short_links,
        compiles.small_source,
        compiles.finished_images,
        uneven.uneven,
        uneven.compressed,
        remote.remote,
        cold_and_edits,
        ten_programs,
        jit_alone,
        no_sycl,
        scaling,
        shapes.shapes,
        shapes.configure,
    )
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
