// Kernels whose names occur in several sources.
#include "checks.hpp"

// Each source has its own, with another VALUE.
static int from_lambda() {
  int *cell = fresh_cell();
  queue().single_task([=] { *cell = VALUE; }).wait();
  return *cell;
}

namespace {
struct Functor {
  int *cell;
  void operator()() const { ballast<Functor>(cell), *cell = 10 * VALUE; }
};
}  // namespace

static int from_file_local_kernels() {
  int *cell = fresh_cell();
  queue().single_task(Functor{cell}).wait();
  const int tens = *cell;
  return tens + from_lambda();
}

// It is large enough to be inlined only in a source that calls it once.
inline int thrice(int x) {
#define STEP y = y * y / (y | 1) + x;
  unsigned y = x;
  STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP
  STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP STEP
  return y == 1 ? 0 : 3 * x;
}

// All sources have the same one.
inline int from_inline_kernel() {
  int *cell = fresh_cell();
  queue().single_task([=] { *cell = thrice(*cell); }).wait();
  return *cell;
}
