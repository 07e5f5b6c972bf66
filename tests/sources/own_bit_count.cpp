// A user's own definition of a builtin, with a constant to know it by. SYMBOL is its mangled name.
#ifdef __SYCL_DEVICE_ONLY__
typedef unsigned Mask __attribute__((ext_vector_type(4)));
__attribute__((sycl_device)) unsigned own(int, int, Mask) __asm__(SYMBOL);
unsigned own(int, int, Mask mask) { return mask.x ^ 0x5EED1234; }
#endif
