#include "launch.hpp"
__attribute__((sycl_device, weak)) int hook(int x) {
#ifdef __SYCL_DEVICE_ONLY__
  return x + 10;
#else
  return -1000;
#endif
}
class K;
extern "C" int first() { return on_device<K>(14, [](int x) { return hook(x); }); }
