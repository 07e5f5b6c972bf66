#include "pointers.hpp"

[[intel::device_indirectly_callable]] int negated(int x) { return ON_DEVICE(-x); }

CHECK("function pointer: caller", pointers_caller) {
  return on_device<class CallPointer>(
      [](int x) { return 100 * choose_in_library(x + 1)(x) + apply_in_library(negated, x); });
}
