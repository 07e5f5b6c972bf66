#define EXTERNAL __attribute__((sycl_device))
#ifdef __SYCL_DEVICE_ONLY__
EXTERNAL __attribute__((noinline)) int scale(int x) { return 5 * x; }
#else
int scale(int) { return -5; }
#endif
EXTERNAL int outer(int x) { return scale(x) + 1; }
