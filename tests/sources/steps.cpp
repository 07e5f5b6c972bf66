// Two kernels, one of which calls the device libraries. first() returns 7.
#include "launch.hpp"

#ifdef __SYCL_DEVICE_ONLY__
#ifdef INTEL_MATH  // from the largest of the libraries
extern "C" SYCL_EXTERNAL double __imf_fabs(double);
static int magnitude(int x) { return __imf_fabs(x); }
#elif defined(__AMDGCN__)  // older releases have no C library there
static int magnitude(int x) { return -x; }
#else
extern "C" SYCL_EXTERNAL int abs(int);
static int magnitude(int x) { return abs(x); }
#endif
#else
static int magnitude(int) { return -1; }
#endif

class Magnitude;
class Next;
extern "C" int first() {
  return on_device<Magnitude>(-7, [](int x) { return magnitude(x); });
}
extern "C" int unused() {
  return on_device<Next>(0, [](int x) { return x + 1; });
}
