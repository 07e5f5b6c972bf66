// Private, image-scope state behind one function, and a function with none.
#include <sycl/sycl.hpp>

namespace intel = sycl::ext::oneapi::experimental;
static intel::device_global<int, decltype(intel::properties(intel::device_image_scope))> count;

#ifdef __SYCL_DEVICE_ONLY__
SYCL_EXTERNAL int accumulate(int x) { return count.get() += x; }
SYCL_EXTERNAL int scale(int x) { return 3 * x; }
#else
int accumulate(int) { return -1; }
int scale(int) { return -1; }
#endif

#ifdef HOST_READER
extern "C" int read_count() {
  int value = -1;
  sycl::queue().copy(count, &value).wait();
  return value;
}
#endif
