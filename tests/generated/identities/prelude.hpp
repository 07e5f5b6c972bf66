// on_device<Name>(input, body) runs `body` in a kernel. With ORACLE, it calls it on the host.
#pragma once

#if defined(ORACLE) || defined(__SYCL_DEVICE_ONLY__)
#define RESULT(value) (value)
#else
#define RESULT(value) (-(value))
#endif
#define ENTRY extern "C" __attribute__((visibility("default"))) int

#ifdef ORACLE
#define EXTERNAL
template <class T> struct Global {
  T &get() { return value; }
  T value;
};
template <class Name, class Body> int on_device(int input, Body body) { return body(input); }

#else
#include "device_global.hpp"
#define EXTERNAL __attribute__((sycl_device))
#ifdef __SYCL_DEVICE_ONLY__
template <class Name, class Task> [[clang::sycl_kernel]] void define_kernel(const Task &task) {
  task();
}
template <class Name, class Body> int on_device(int input, Body) {
  int *cell = &input;
  define_kernel<Name>([cell] { *cell = __builtin_bit_cast(Body, char{})(*cell); });
  return input;
}
#else
#include <sycl/detail/kernel_desc.hpp>
extern "C" int launch(const char *name, int input);
template <class Name, class Body> int on_device(int input, Body body) {
  [[maybe_unused]] int (*volatile host_body)(int) = body;
  return launch(sycl::detail::KernelInfo<Name>::getName(), input);
}
#endif
#endif
