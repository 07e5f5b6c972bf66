#include "globals.hpp"

static oneapi::device_global<int> own_total;

CHECK("plain global: caller", globals_caller) {
  reset_library_globals();
  on_device<class CallPlain>([](int x) { return plain_total.get() *= 2, add_to_plain(x); });
  return read_from_host(plain_total);
}

CHECK("inline global: caller", common_inline) {
  reset_library_globals();
  on_device<class CallInline>([](int x) { return inline_total.get() *= 2, add_to_inline(x); });
  return read_from_host(inline_total);
}

CHECK("static global: caller", both_statics) {
  reset_library_globals();
  write_from_host(own_total, 5);
  return on_device<class CallStatic>(
      [](int x) { return 100 * own_total.get() + add_to_static(x); });
}

CHECK("initialized global: caller", library_initialized) {
  return on_device<class CallInitialized>([](int) { return add_to_initialized(0); });
}
