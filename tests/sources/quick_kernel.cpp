// A kernel named Quick that stores RESULT, an expression in `x` and `cell`, with no sycl.hpp.
// Nothing launches it: it is for tests that look inside images. It may call these functions.
#define EXTERNAL __attribute__((sycl_device))
EXTERNAL int scale(int);
EXTERNAL unsigned long get_local_id(unsigned);
EXTERNAL int sub_group_reduce_add(int);
extern "C" {
EXTERNAL int __helper(int);
EXTERNAL __attribute__((weak)) int optional(int);
EXTERNAL void *__memcpy_chk(void *, const void *, unsigned long, unsigned long);
}

template <class Name, class Body> [[clang::sycl_kernel]] void as_kernel(const Body &body) { body(); }

class Quick;
extern "C" void quick(int *cell) {
  as_kernel<Quick>([=] {
    const int x = *cell;
#ifdef __SYCL_DEVICE_ONLY__
    *cell = RESULT;
#else
    *cell = scale(x);  // the host linker chooses a definition too
#endif
  });
}
