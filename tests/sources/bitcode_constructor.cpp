// With DEFINE, a constructor that the compiler makes an alias. Without, a kernel that calls it.
struct Meter {
  __attribute__((sycl_device)) Meter(int);
  int length;
};

#ifdef DEFINE
#ifdef __SYCL_DEVICE_ONLY__
Meter::Meter(int x) : length(3 * x) {}
#else
Meter::Meter(int) : length(-1) {}
#endif
#else
#include "launch.hpp"
extern "C" int first() {
  return on_device<class Measure>(14, [](int x) { return Meter(x).length; });
}
#endif
