// A device_global. OWNER defines it and sets it; a reader reads it directly or through a function.
#define SYCL_HEADERS
#include "launch.hpp"

using Knob = sycl::ext::oneapi::experimental::device_global<int>;

#ifdef OWNER
SYCL_EXTERNAL Knob knob;
#ifdef __SYCL_DEVICE_ONLY__
SYCL_EXTERNAL int read_knob(int) { return knob; }
SYCL_EXTERNAL int scale(int x) { return 3 * x; }
#else
int read_knob(int) { return -1; }
int scale(int) { return -1; }
#endif
extern "C" int first() {
  return on_device<class SetKnob>(11, [](int x) { return knob.get() = x; });
}
#else
extern SYCL_EXTERNAL Knob knob;
extern "C" int second() {
  return on_device<class ReadKnob>(0, [](int) { return knob.get(); });
}
#endif
