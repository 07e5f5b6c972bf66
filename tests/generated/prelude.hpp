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

// These are macros because the order in which functions are inlined, and so the code, depends on
// what else is in the file.

// One to one in each argument, so that a changed value shows in all that is computed from it.
#define MIX(x, y) ({ \
  unsigned product = ((x) * 0x9e3779b1u + (y)) * 0x85ebca6bu; \
  product ^ product >> 15; \
})

// Starts at a place that depends on x, so that the optimizer has to keep the literal.
#define HASH(literal, x) ({ \
  const char *text = literal; \
  unsigned size = sizeof literal - 1, hash = x; \
  _Pragma("GCC unroll 1") \
  for (unsigned i = 0; i < size; ++i) hash = MIX(hash, text[(x % size + i) % size]); \
  hash; \
})
