#pragma once
#include <sycl/sycl.hpp>

// Returns what `body` makes of `input` on the device.
template <class Name, class Body> int on_device(int input, Body body) {
  sycl::queue queue;
  int *cell = sycl::malloc_shared<int>(1, queue);
  *cell = input;
  queue.single_task<Name>([=] { *cell = body(*cell); }).wait();
  const int result = *cell;
  sycl::free(cell, queue);
  return result;
}
