// ballot.cpp's vote, as a direct call of the builtin.
#include "launch.hpp"

#ifdef __SYCL_DEVICE_ONLY__
typedef unsigned Mask __attribute__((ext_vector_type(4)));
SYCL_EXTERNAL Mask __spirv_GroupNonUniformBallot(unsigned, bool);
#endif

extern "C" int first() {
  return on_device<class Poll>(1, [](int x) -> int {
#ifdef __SYCL_DEVICE_ONLY__
    constexpr unsigned kSubgroup = 3;
    return __spirv_GroupNonUniformBallot(kSubgroup, x > 0).x;
#else
    return -1;
#endif
  });
}
