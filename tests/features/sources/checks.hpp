// What every feature's sources share. A check registers itself, and main.cpp runs them all.
#pragma once
// These take half as long to compile as all of sycl.hpp.
#include <sycl/detail/core.hpp>
#include <sycl/usm.hpp>

namespace oneapi = sycl::ext::oneapi::experimental;

// The CPU device calls the host's function where device code is missing, so the two must differ.
#ifdef __SYCL_DEVICE_ONLY__
#define ON_DEVICE(value) (value)
#else
#define ON_DEVICE(value) (-1000)
#endif

// -fno-sycl-rdc has no SYCL_EXTERNAL. Only the library halves are compiled with it.
#ifdef SYCL_EXTERNAL
#define EXTERNAL SYCL_EXTERNAL
#else
#define EXTERNAL
#endif

sycl::queue &queue();
// Shared memory for a kernel's argument and result. Each call sets it to 3.
int *fresh_cell();
bool register_check(bool is_last, const char *label, int (*check)());

#define REGISTERED(is_last, label, name) \
  extern "C" int name(); \
  static bool name##_is_registered = register_check(is_last, label, name); \
  int name()
// The program prints the label and what the body returns. One check of each source is named after
// the source, so that the linker's -u can pull the source out of an archive.
#define CHECK(label, name) REGISTERED(false, label, name)
// For a check that ends the program, and so has to run after all others.
#define FATAL_CHECK(label, name) REGISTERED(true, label, name)

// With HEAVY, each kernel has so many instructions of its own that its source is worth cutting
// between any two kernels. The backend drops them at once, but the compiler cannot, since the
// function that guards them is weak.
#if defined(HEAVY) && defined(__SYCL_DEVICE_ONLY__)
__attribute__((weak)) bool ballast_runs() { return false; }
#define TIMES_8(code) code code code code code code code code
#define TIMES_512(code) TIMES_8(TIMES_8(TIMES_8(code)))
template <class Name> void ballast(int *cell) {
  if (!ballast_runs()) return;
  unsigned x = cell[0], y = cell[1];
  TIMES_512(x ^= x * y; y ^= y * x; x += x / y; y += y / x; x ^= x >> y;)
  *cell = x;
}
#else
template <class Name> void ballast(int *) {}
#endif

// Returns body(3), from a kernel of that name.
template <class Name, class Body> int on_device(Body body) {
  int *cell = fresh_cell();
  queue().single_task<Name>([=] {
    ballast<Name>(cell);
    *cell = body(*cell);
  }).wait();
  return *cell;
}
