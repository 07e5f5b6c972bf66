// The source of interface-1/libstate-*.so, which Syclink linked at the commit in the name.
#include "device_global.hpp"
#include "launch.hpp"

static Global<int> total{100};

#ifdef __SYCL_DEVICE_ONLY__
SYCL_EXTERNAL int add(int x) { return total.get() += x; }
#else
static void *from_launcher(const char *name) {
  return dlsym(dlopen(getenv("TEST_KERNEL_LAUNCHER"), RTLD_NOW), name);
}
extern "C" int read_in_library() { return ((int (*)(void *))from_launcher("read_global"))(&total); }
extern "C" int write_in_library(int value) {
  return ((void (*)(void *, int))from_launcher("write_global"))(&total, value), 0;
}
#endif

class InLibrary;
extern "C" int add_in_library() {
  return on_device<InLibrary>(0, [](int) { return total.get() += 1; });
}
