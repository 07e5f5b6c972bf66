// One kernel needs fp64, and one does not. The compiler learns of aspects from sycl.hpp.
#define SYCL_HEADERS
#include "launch.hpp"

extern "C" int first() {
  const int root = on_device<class Precise>(9, [](int x) { return x * 0.3333333333333334; });
  return on_device<class Plain>(root, [](int x) { return x + 1; });
}
