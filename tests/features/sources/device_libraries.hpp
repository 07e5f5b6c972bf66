// What the compiler's device libraries or the backend provide.
#include "checks.hpp"

#include <complex>
#include <sycl/ext/oneapi/bfloat16.hpp>
#include <sycl/ext/oneapi/experimental/builtins.hpp>
#undef NDEBUG
#include <cassert>

using sycl::ext::oneapi::bfloat16;

EXTERNAL int print_in_library(int x);
EXTERNAL int assert_in_library(int x);
EXTERNAL int round_in_library(bfloat16 x);
EXTERNAL int divide_in_library(std::complex<float> x);
