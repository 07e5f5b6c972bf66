// A kernel with more live values than an Intel GPU has registers. Compiled and never run.
#include "launch.hpp"

#ifdef __SYCL_DEVICE_ONLY__
extern "C" const __attribute__((opencl_global)) unsigned long __spirv_BuiltInGlobalLinearId;

void kernel(volatile int *cells) {
  define_kernel<class Spills>([=] [[intel::reqd_sub_group_size(32)]] () {
    volatile int *own = cells + __spirv_BuiltInGlobalLinearId;
    int values[160];
#pragma unroll
    for (int &value : values) value = *own;
#pragma unroll
    for (int value : values) *own = value;
  });
}
#endif
