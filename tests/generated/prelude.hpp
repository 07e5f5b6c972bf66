// What generated sources use in place of sycl.hpp. With ORACLE, the device's code is the host's.
#pragma once

#if defined(ORACLE) || defined(__SYCL_DEVICE_ONLY__)
#define DEVICE 1
#define DEVICE_ONLY(call) (call)
#define RESULT(value) (value)
#else
#define DEVICE 0
#define DEVICE_ONLY(call) 0u
// The CPU device calls the host's function where device code is missing, so the two must differ.
#define RESULT(value) ((value) + HOST_CONSTANT)
#endif

#define WEAK __attribute__((weak))
#define HIDDEN __attribute__((visibility("hidden")))
#define VISIBLE __attribute__((visibility("default")))
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE static inline __attribute__((always_inline))

#ifdef ORACLE
#define EXTERNAL
#define OPAQUE NOINLINE
#define PRINT(label, function) \
  __attribute__((constructor)) static void print_##function() { \
    __builtin_printf("%s %u\n", label, function(3)); \
  }
#define KERNEL(Name, function) PRINT("kernel " #Name, function)
#else
#define EXTERNAL __attribute__((sycl_device))
// For bodies that differ between files against the one-definition rule: only the linker chooses.
#define OPAQUE __attribute__((noinline, optnone))
template <class Name, class Body> [[clang::sycl_kernel]] void kernel(const Body &body) { body(); }
#define KERNEL(Name, function) \
  class Name; \
  void submit_##Name(unsigned *cell) { kernel<Name>([=] { *cell = function(*cell); }); }
#endif

// One to one in each argument, so that a changed value shows in all that is computed from it.
ALWAYS_INLINE unsigned mix(unsigned x, unsigned y) {
  x = (x * 0x9e3779b1u + y) * 0x85ebca6bu;
  return x ^ x >> 15;
}

// Starts at a place that depends on x, so that the optimizer has to keep the literal.
ALWAYS_INLINE unsigned hash(const char *text, unsigned size, unsigned x) {
  unsigned start = x % size;
#ifdef __clang__
#pragma nounroll
#endif
  for (unsigned i = 0; i < size; ++i) x = mix(x, text[(start + i) % size]);
  return x;
}
#define HASH(literal, x) hash(literal, sizeof literal - 1, x)
