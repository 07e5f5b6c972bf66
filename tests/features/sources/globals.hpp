// Device globals that the runtime allocates, which several images can share.
#include "checks.hpp"

#include <sycl/ext/oneapi/device_global/device_global.hpp>

extern EXTERNAL oneapi::device_global<int> plain_total;
inline oneapi::device_global<int> inline_total;

EXTERNAL int add_to_plain(int x);
EXTERNAL int add_to_inline(int x);
EXTERNAL int add_to_static(int x);
EXTERNAL int add_to_initialized(int x);

template <class Global> void write_from_host(Global &global, int value) {
  queue().copy(&value, global).wait();
}

template <class Global> int read_from_host(Global &global) {
  int value = -1;
  queue().copy(global, &value).wait();
  return value;
}

void reset_library_globals();
