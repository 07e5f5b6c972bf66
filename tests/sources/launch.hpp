// on_device<Name>(input, body) returns what `body` makes of `input` in a kernel called Name.
//
// With SYCL_HEADERS it is ordinary SYCL. Without, it needs no sycl.hpp and compiles many times
// faster: it only defines the kernel, and launcher.cpp's library starts that by name.
#pragma once

#ifdef SYCL_HEADERS
#include <sycl/sycl.hpp>

template <class Name, class Body> int on_device(int input, Body body) {
  sycl::queue queue;
  int *cell = sycl::malloc_shared<int>(1, queue);
  *cell = input;
  queue.single_task<Name>([=] { *cell = body(*cell); }).wait();
  const int result = *cell;
  sycl::free(cell, queue);
  return result;
}

#else
#ifndef SYCL_EXTERNAL
#define SYCL_EXTERNAL __attribute__((sycl_device))
#endif

#ifdef __SYCL_DEVICE_ONLY__
template <class Name, class Task> [[clang::sycl_kernel]] void define_kernel(const Task &task) {
  task();
}

template <class Name, class Body> int on_device(int input, Body) {
  // The launcher passes one argument, the cell, so the kernel makes a `body` of its own.
  static_assert(__is_empty(Body), "the body must capture nothing");
  int *cell = &input;
  define_kernel<Name>([cell] { *cell = __builtin_bit_cast(Body, char{})(*cell); });
  return input;
}

#else
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

// The launcher is loaded and not linked, so that a test's link line holds only the test's inputs.
template <class Name, class Body> int on_device(int input, Body body) {
  // As with sycl.hpp, the host code needs the host's side of all that the kernel calls.
  [[maybe_unused]] int (*volatile host_body)(int) = body;
  const char *path = getenv("TEST_KERNEL_LAUNCHER");
  void *launcher = path ? dlopen(path, RTLD_NOW) : nullptr;
  if (!launcher) {
    fprintf(stderr, "TEST_KERNEL_LAUNCHER: %s\n", path ? dlerror() : "not set");
    exit(1);
  }
  const auto launch = reinterpret_cast<int (*)(const char *, int)>(dlsym(launcher, "launch"));
  return launch(__builtin_sycl_unique_stable_name(Name), input);
}
#endif
#endif
