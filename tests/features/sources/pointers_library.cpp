#include "pointers.hpp"

[[intel::device_indirectly_callable]] int doubled(int x) { return ON_DEVICE(2 * x); }
[[intel::device_indirectly_callable]] int squared(int x) { return ON_DEVICE(x * x); }

EXTERNAL Operation choose_in_library(int x) { return x % 2 ? squared : doubled; }
EXTERNAL int apply_in_library(Operation operation, int x) { return ON_DEVICE(operation(x)); }

CHECK("function pointer: library", pointers_library) {
  return on_device<class OwnPointer>([](int x) { return choose_in_library(x)(x); });
}
