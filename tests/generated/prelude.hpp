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
// Only kernels count, and the variables are read when all of those have run.
#include <stdlib.h>
#define PROBE(label, function) \
  static unsigned quiet_##function(unsigned x) { \
    return setenv("PROBING", "", 1), x = function(x), unsetenv("PROBING"), x; \
  } \
  PRINT(label, quiet_##function)
#define VARIABLE unsigned
#define EXTERNAL_GLOBAL
#define COUNT(variable, amount) variable += getenv("PROBING") ? 0 : amount
#define READER(Name, variable) \
  __attribute__((destructor)) static void read_##Name() { \
    __builtin_printf("kernel " #Name " %u\n", variable); \
  }
#define TWIN_KERNEL(source) PRINT("kernel Twin", twin)
#define LOCAL_KERNEL(value) \
  static unsigned local(unsigned) { return value##u; } \
  PRINT("kernel Local" #value, local)
#else
#define EXTERNAL __attribute__((sycl_device))
// For bodies that differ between files against the one-definition rule: only the linker chooses.
#define OPAQUE __attribute__((noinline, optnone))
template <class Name, class Body> [[clang::sycl_kernel]] void kernel(const Body &body) { body(); }
#define KERNEL(Name, function) \
  class Name; \
  void submit_##Name(unsigned *cell) { kernel<Name>([=] { *cell = function(*cell); }); }
#include "device_global.hpp"
#define VARIABLE Global<unsigned>
#define COUNT(variable, amount) (DEVICE ? variable.get() += amount : 0)
#define READER(Name, variable) \
  class Name; \
  void submit_##Name(unsigned *cell) { kernel<Name>([=] { *cell = variable.get(); }); }
// Every source that has this kernel has the same one.
#define TWIN_KERNEL(source) \
  class Twin; \
  inline void submit_twin(unsigned *cell) { kernel<Twin>([=] { *cell = twin(*cell); }); } \
  void submit_twin_in_##source(unsigned *cell) { submit_twin(cell); }
// Every source that has this kernel has its own.
#define LOCAL_KERNEL(value) \
  namespace { class Local; } \
  void submit_local##value(unsigned *cell) { kernel<Local>([=] { *cell = value##u; }); }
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

inline unsigned twin(unsigned x) { return MIX(x, 12345u); }
