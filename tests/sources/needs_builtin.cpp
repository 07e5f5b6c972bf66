// Calls a SPIR-V builtin that no GPU device library has.
#ifdef __SYCL_DEVICE_ONLY__
__attribute__((sycl_device)) int __spirv_GroupNonUniformQuadSwap(int, int, int);
__attribute__((sycl_device)) int scale(int x) { return __spirv_GroupNonUniformQuadSwap(3, x, 1); }
#else
int scale(int) { return -1; }
#endif
