#include "device_libraries.hpp"

CHECK("printf: caller", device_libraries_caller) {
  return on_device<class CallPrint>([](int x) { return print_in_library(x + 1); });
}
FATAL_CHECK("assert: caller", call_assert) {
  return on_device<class CallAssert>([](int x) { return assert_in_library(-x); });
}
CHECK("bfloat16: caller", call_bfloat16) {
  return on_device<class CallRound>([](int x) { return round_in_library(5.0f * x); });
}
CHECK("complex: caller", call_complex) {
  return on_device<class CallDivide>([](int x) {
    return divide_in_library(std::sqrt(std::complex<float>(-28, 32.0f * x)));
  });
}
