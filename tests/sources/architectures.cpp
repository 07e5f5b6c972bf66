// Kernels for NVIDIA GPUs. A macro makes them differ from sm_90 on.
#include "launch.hpp"

#ifdef __SYCL_DEVICE_ONLY__
#define IS_NEW (__SYCL_CUDA_ARCH__ >= 900)

SYCL_EXTERNAL int helper(int x) { return x + __SYCL_CUDA_ARCH__; }
#if IS_NEW
SYCL_EXTERNAL int only_new(int x) { return x + 1; }
#endif

void kernels(int *cell, char old_only, short unused, long new_only, float both) {
  define_kernel<class Same>([=] { *cell = helper(*cell); });
#ifdef ARGUMENTS
  define_kernel<class Arguments>([cell, old_only, unused, new_only, both] {
    *cell = (IS_NEW ? new_only : old_only) * both;
  });
#endif
#if defined(PROPERTIES) && IS_NEW
  define_kernel<class Sized>([=] [[sycl::reqd_work_group_size(64)]] () { *cell = 1; });
#elif defined(PROPERTIES)
  define_kernel<class Sized>([=] [[sycl::reqd_work_group_size(32)]] () { *cell = 1; });
#endif
#if defined(KERNELS) && IS_NEW
  define_kernel<class OnlyNew>([=] { *cell = 2; });
#endif
}
#endif
