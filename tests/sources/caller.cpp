// ENTRY() returns CALLEE(14) from a kernel named KERNEL. CALLEE is defined elsewhere.
#include "launch.hpp"

#if defined(DEVICE_ONLY) && !defined(__SYCL_DEVICE_ONLY__)
static int CALLEE(int) { return -2; }  // so that no host code needs the real one
#else
SYCL_EXTERNAL int CALLEE(int);
#endif

class KERNEL;
extern "C" int ENTRY() {
  return on_device<KERNEL>(14, [](int x) { return CALLEE(x); });
}
