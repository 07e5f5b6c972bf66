// Device sanitizers. The flags choose one, and FEATURE is its name.
#include "checks.hpp"

// Uses values[index] as an index in turn, which the memory sanitizer checks.
EXTERNAL int look_up_in_library(const int *values, int index);

// Runs the library's function on four values, of which the last is not initialized. This avoids
// shared memory, which the memory sanitizer takes to be uninitialized whatever the host writes.
template <class Name> int look_up(int index) {
  int *values = sycl::malloc_device<int>(4, queue());
  int host[] = {2, 0, 77};
  queue().copy(host, values, 3).wait();
  queue().single_task<Name>([=] {
    ballast<Name>(values);
    values[0] = look_up_in_library(values, index);
  }).wait();
  queue().copy(values, host, 1).wait();
  sycl::free(values, queue());
  return host[0];
}
