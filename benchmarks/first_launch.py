"""Measures the processor time that Intel's GPU driver takes to launch a source's spir64 kernels."""

import subprocess

import uneven
import workload
from measure import CORES, JIT, REPEATS, WORK, empty_cache, medians, ours, plain

KERNELS = 60

# The driver has no GPU behind it, so a wait would never return.
_MAIN = """#include <cstdio>
#include <ctime>
#include <sycl/sycl.hpp>
#include <unistd.h>

using Multiply = void(sycl::queue &, const uint32_t *, const sycl::half *, const float *, float *,
                      int, int);
Multiply *multiplier0(int kind);

int main(int, char **arguments) {
  sycl::queue queue;
  const std::clock_t start = std::clock();
  for (int kind = 0; kind < std::atoi(arguments[1]); ++kind)
    multiplier0(kind)(queue, nullptr, nullptr, nullptr, nullptr, 1, 0);
  std::printf("%f\\n", double(std::clock() - start) / CLOCKS_PER_SEC);
  std::fflush(stdout);
  _exit(0);
}
"""


def _launch_seconds(program, kernels):
    return float(subprocess.check_output(["null-gpu", "bmg-g21", program, str(kernels)]))


def first_launch(_sources):
    texts = {"main": _MAIN, "kernels": uneven.source_text(0, KERNELS)}
    objects = workload.compile_all(WORK / "launch", JIT, texts, CORES)
    empty_cache()
    yield "link of 60 spir64 kernels", medians([(plain(JIT, objects), ours(JIT, objects))])
    for title, count in (("first launch", 1), ("launch of all kernels", KERNELS)):
        programs = "./plain", "./ours"
        yield (
            title,
            medians([[_launch_seconds(p, count) for p in programs] for _ in range(REPEATS)]),
        )
