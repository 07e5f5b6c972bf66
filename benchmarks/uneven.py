"""Links an uneven library for an Intel GPU: one of its eight sources has half of the kernels."""

import statistics

import workload
from measure import (
    CORES,
    REPEATS,
    WORK,
    empty_cache,
    image_bytes,
    kernels_of,
    ours,
    phases,
    plain,
    processor_seconds,
    unit_seconds,
    with_peak_memory,
)

COMPILE = ["-fsycl", "-O2", "-fPIC", "-fsycl-targets=spir64_gen"]
LINK = [*COMPILE, "-shared", "-Xsycl-target-backend", "-device bmg"]
COUNTS = (200, 29, 29, 29, 29, 28, 28, 28)

# A quantized matrix times a vector, in the manner of an inference library.
_SOURCE = """#include <sycl/sycl.hpp>
#include <utility>

template <int Source, int N> class Multiply;

template <int Source, int N>
void multiply(sycl::queue &queue, const uint32_t *weights, const sycl::half *scales, const float *x,
              float *y, int rows, int columns) {{
  constexpr int bits = 2 + N % 3, mask = (1 << bits) - 1, block = 20 + N % 11;
  const sycl::nd_range<1> range(rows * 32, 32);
  queue.parallel_for<Multiply<Source, N>>(range, [=](sycl::nd_item<1> item) {{
    constexpr float bias = N == {edited} ? {edit}.5f : Source + N * 0.25f;
    const int row = item.get_group(0);
    float sum = 0;
    for (int at = item.get_local_id(0) * block; at < columns; at += 32 * block) {{
#pragma unroll
      for (int word = 0; word < block; ++word) {{
        const uint32_t packed = weights[row * columns + at + word];
        const float scale = scales[(row * columns + at) / block + word % 2];
#pragma unroll
        for (int field = 0; field < 8; ++field) {{
          const int value = (packed >> field * bits & mask) - mask / 2;
          sum += scale * value * x[8 * (at + word) + field];
        }}
      }}
    }}
    sum = sycl::reduce_over_group(item.get_sub_group(), sum, sycl::plus<>()) + bias;
    if (item.get_local_id(0) == 0) y[row] = N % 2 ? sum / (1 + sycl::exp(-sum)) : sycl::tanh(sum);
  }});
}}

template <int... N> static auto chosen(int kind, std::integer_sequence<int, N...>) {{
  constexpr decltype(&multiply<{source}, 0>) all[] = {{multiply<{source}, N>...}};
  return all[kind];
}}

auto multiplier{source}(int kind) {{
  return chosen(kind, std::make_integer_sequence<int, {count}>());
}}
"""


def source_text(source, count, edited=-1, edit=0):
    return _SOURCE.format(source=source, count=count, edited=edited, edit=edit)


def objects(counts=COUNTS):
    texts = {f"source{number}": source_text(number, count) for number, count in enumerate(counts)}
    return workload.compile_all(WORK / "uneven", COMPILE, texts, CORES)


def _edit_times(flags, inputs):
    """Link after each of several edits to a kernel of the large source. Return the median."""
    times = []
    for number in range(REPEATS):
        edited = {"source0": source_text(0, COUNTS[0], edited=17 + 60 * number, edit=1000)}
        inputs[:1] = workload.compile_all(WORK / f"uneven/edit{number}", COMPILE, edited, 1)
        times.append(ours(flags, inputs))
        if not unit_seconds():
            raise SystemExit("An edit rebuilt no unit.")
    return statistics.median(times)


def compressed(_sources):
    """Link the large source alone, since it is the one that is cut."""
    inputs, flags = objects()[:1], [*LINK, "--offload-compress"]
    empty_cache()
    theirs = plain(flags, inputs)
    yield "compressed, cold", {"plain": theirs, "syclink": ours(flags, inputs)}
    yield "compressed, image bytes", {"plain": image_bytes("plain"), "syclink": image_bytes("ours")}
    yield "compressed, one kernel edited", {"plain": theirs, "syclink": _edit_times(flags, inputs)}


def uneven(_sources):
    inputs = objects()
    empty_cache()
    theirs, their_work = processor_seconds(lambda: plain(LINK, inputs))
    mine, my_work = processor_seconds(lambda: ours(LINK, inputs))
    units = unit_seconds()
    if kernels_of("ours") != kernels_of("plain") or len(kernels_of("ours")) != sum(COUNTS):
        raise SystemExit("The two libraries have different kernels.")
    yield "uneven, cold", {"plain": theirs, "syclink": mine, "phases": phases()}
    yield "uneven, processor time", {"plain": their_work, "syclink": my_work}
    yield "uneven, units", {"count": len(units), "all over longest": sum(units) / max(units)}
    yield "uneven, image bytes", {"plain": image_bytes("plain"), "syclink": image_bytes("ours")}

    mine = _edit_times(LINK, inputs)
    figures = {"plain": plain(LINK, inputs), "syclink": mine}
    yield "uneven, one kernel edited", figures | {"phases": phases()}
    yield "uneven, memory", {"megabytes": with_peak_memory(lambda: ours(LINK, inputs))}
