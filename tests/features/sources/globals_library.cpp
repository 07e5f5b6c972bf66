#include "globals.hpp"

EXTERNAL oneapi::device_global<int> plain_total;
// globals_caller.cpp has another variable of this name.
static oneapi::device_global<int> own_total;
oneapi::device_global<int> initialized{50};

EXTERNAL int add_to_plain(int x) { return ON_DEVICE(plain_total.get() += x); }
EXTERNAL int add_to_inline(int x) { return ON_DEVICE(inline_total.get() += x); }
EXTERNAL int add_to_static(int x) { return ON_DEVICE(own_total.get() += x); }
EXTERNAL int add_to_initialized(int x) { return ON_DEVICE(initialized.get() += x); }

void reset_library_globals() {
  write_from_host(plain_total, 10);
  write_from_host(inline_total, 20);
  write_from_host(own_total, 30);
}

static int add_to_each(int x) { return add_to_plain(x) + add_to_inline(x) + add_to_static(x); }

// Two kernels change each variable, and then the host reads it.
static void add_twice() {
  reset_library_globals();
  on_device<class AddOnce>([](int x) { return add_to_each(x); });
  on_device<class AddAgain>([](int) { return add_to_each(1); });
}

CHECK("plain global: library", globals_library) { return add_twice(), read_from_host(plain_total); }
CHECK("inline global: library", own_inline) { return add_twice(), read_from_host(inline_total); }
CHECK("static global: library", own_static) { return add_twice(), read_from_host(own_total); }

CHECK("initialized global: library", own_initialized) {
  int sum = on_device<class AddToInitialized>([](int x) { return add_to_initialized(x); });
  on_device<class RestoreInitialized>([](int x) { return add_to_initialized(-x); });
  return sum;
}
