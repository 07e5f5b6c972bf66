"""Times `syclink compile` beside plain icpx, after an edit to one kernel."""

import os
import re
from pathlib import Path
from unittest import mock

import uneven
import workload
from measure import AOT, REPEATS, kernels_of, medians, timed

THREE_TARGETS = [flag.replace("-fsycl-targets=", "-fsycl-targets=spir64,") for flag in AOT]
FINISHED = ["-fsycl", "-O2", "-fPIC", "-fno-sycl-rdc", "-fsycl-targets=intel_gpu_pvc"]
FINISHED_KERNELS = 120


def _ours(flags):
    """Return the seconds of a compile, and those of each of its steps."""
    log = Path("compile.log").absolute()
    log.unlink(missing_ok=True)
    with mock.patch.dict(os.environ, SYCLINK_LOG=str(log)):
        seconds = timed("syclink", "compile", "--", "icpx", *flags, "-c", "k.cpp", "-o", "ours.o")
    steps = re.findall(r"compile: end (.*), after (\S+) s", log.read_text())
    return seconds, {name: float(spent) for name, spent in steps}


def _edits(title, flags, text_of):
    """Compile a source once, then after each of several edits. `text_of(n)` is its nth text."""
    pairs, objects = [], set()
    for number in range(1 + REPEATS):
        Path("k.cpp").write_text(text_of(number))
        theirs = timed("icpx", *flags, "-c", "k.cpp", "-o", "plain.o")
        mine, steps = _ours(flags)
        pairs.append((theirs, mine))
        objects.add(Path("ours.o").read_bytes())
        if kernels_of("ours.o") != kernels_of("plain.o"):
            raise SystemExit("The two objects have different kernels.")
    if len(objects) != len(pairs):
        raise SystemExit("An edit did not change the object.")
    yield f"{title}, first compile", medians(pairs[:1])
    yield f"{title}, one kernel edited", medians(pairs[1:]) | {"steps": steps}


def small_source(_sources):
    yield from _edits("small source", THREE_TARGETS, lambda n: workload.source_text(0, n))


def finished_images(_sources):
    def text_of(number):
        return uneven.source_text(0, FINISHED_KERNELS, edited=17, edit=1000 + number)

    yield from _edits("-fno-sycl-rdc", FINISHED, text_of)
