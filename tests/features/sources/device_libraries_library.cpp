#include "device_libraries.hpp"

EXTERNAL int print_in_library(int x) {
  oneapi::printf("printf: line %d = %d\n", x, ON_DEVICE(7 * x));
  return ON_DEVICE(x);
}

EXTERNAL int assert_in_library(int x) {
  assert(x > 0);
  return ON_DEVICE(x + 1);
}

// bfloat16 has eight significant bits, so the sum is rounded.
EXTERNAL int round_in_library(bfloat16 x) { return ON_DEVICE(float(x + bfloat16(1024.0f))); }

EXTERNAL int divide_in_library(std::complex<float> x) {
  return ON_DEVICE(std::abs(std::complex<float>(300, 400) / x) + 0.5f);
}

CHECK("printf: library", device_libraries_library) {
  return on_device<class OwnPrint>([](int x) { return print_in_library(x); });
}
CHECK("assert: library", own_assert) {
  return on_device<class OwnAssert>([](int x) { return assert_in_library(x); });
}
CHECK("bfloat16: library", own_bfloat16) {
  return on_device<class OwnRound>([](int x) { return round_in_library(3.0f * x); });
}
CHECK("complex: library", own_complex) {
  return on_device<class OwnDivide>([](int x) { return divide_in_library({1.0f * x, 4}); });
}
