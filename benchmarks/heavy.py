"""Writes a source of heavy kernels, as an inference library has for its quantized formats.

As in ggml's mmvq.cpp, the kernels' bodies take about half of the plain compiler's host pass.
"""

FORMATS, BATCHES = 32, 4

_HEADER = """#pragma once
#include <sycl/sycl.hpp>

#define INLINE [[gnu::always_inline]] inline

template <int Format> struct Block {{
  static constexpr int bits = 2 + Format % 3, words = 2 + Format % 3;
  sycl::half scale, least;
  uint32_t packed[words];
}};

struct Bytes {{
  sycl::half scale, sum;
  int32_t packed[2];
}};

// Adds the products of four pairs of bytes.
INLINE int dot4(int a, int b, int sum) {{
  const auto x = sycl::vec<int, 1>(a).as<sycl::vec<int8_t, 4>>().convert<int>();
  const auto y = sycl::vec<int, 1>(b).as<sycl::vec<int8_t, 4>>().convert<int>();
  return sum + x[0] * y[0] + x[1] * y[1] + x[2] * y[2] + x[3] * y[3];
}}

template <int Format> INLINE float dot(const Block<Format> &block, const Bytes *vector) {{
  constexpr int bits = Block<Format>::bits, mask = ((1 << bits) - 1) * 0x01010101;
  float sum = 0;
#pragma unroll
  for (int word = 0; word < Block<Format>::words; ++word) {{
    int whole = dot4(block.packed[word] & mask, vector[word].packed[0], 0);
    whole = dot4(block.packed[word] >> bits & mask, vector[word].packed[1], whole);
    sum += float(vector[word].scale) * whole - float(block.least) * float(vector[word].sum);
  }}
  return float(block.scale) * sum + {edit}.5f;
}}
"""

_SOURCE = """#include "heavy.hpp"

template <int Format, int Batch>
void multiply(sycl::queue &queue, const void *matrix, const Bytes *vectors, float *out, int rows,
              int blocks) {
  queue.parallel_for(sycl::nd_range<1>(rows * 16, 16), [=](sycl::nd_item<1> item) {
    const auto *row = static_cast<const Block<Format> *>(matrix) + item.get_group(0) * blocks;
    float sums[Batch] = {};
    for (int at = item.get_local_id(0); at < blocks; at += 16) {
#pragma unroll
      for (int each = 0; each < Batch; ++each)
        sums[each] += dot(row[at], vectors + (each * blocks + at) * Block<Format>::words);
    }
#pragma unroll
    for (int each = 0; each < Batch; ++each)
      sycl::atomic_ref<float, sycl::memory_order::relaxed, sycl::memory_scope::device>(
          out[each * rows + item.get_group(0)]) += sums[each];
  });
}
"""


def header_text(edit):
    return _HEADER.format(edit=edit)


def source_text():
    parameters = "(sycl::queue &, const void *, const Bytes *, float *, int, int)"
    kinds = ((each, batch + 1) for each in range(FORMATS) for batch in range(BATCHES))
    return _SOURCE + "".join(f"template void multiply<{f}, {b}>{parameters};\n" for f, b in kinds)
