// A library with a device function, private helpers, and a kernel of its own.
#include "launch.hpp"

#ifdef EXTRA_KERNEL
// Ahead of the rest, so that it shifts line numbers and the numbering of constants and metadata.
class Extra;
extern "C" int extra() {
  return on_device<Extra>(1, [](int x) -> int { return "extra"[x]; });
}
#endif

#ifdef __SYCL_DEVICE_ONLY__
static __attribute__((noinline)) int factor(int x) { return (x ? FACTOR : 0) + "abc"[x & 1] - 'a'; }
SYCL_EXTERNAL int scale(int x) { return factor(x) * x; }
#else
int scale(int) { return -FACTOR - HOST_BIAS; }
#endif

class LibraryKernel;
extern "C" int second() {
  return on_device<LibraryKernel>(0, [](int) { return KERNEL_VALUE; });
}
