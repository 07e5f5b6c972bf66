// Memory that the work-items of a group share.
#include "checks.hpp"

#include <sycl/ext/oneapi/group_local_memory.hpp>
#include <sycl/ext/oneapi/work_group_static.hpp>
#include <sycl/group_barrier.hpp>

inline oneapi::work_group_static<int[4]> tile;

EXTERNAL int sum_tile();
EXTERNAL int sum_four(const int *values);
// Returns the sum of what the four work-items pass, through group_local_memory.
EXTERNAL int sum_in_group(sycl::nd_item<1> item, int value);

// Runs body(item, local accessor) in a group of four, and returns the first work-item's result.
template <class Name, class Body> int in_group(Body body) {
  int *cell = fresh_cell();
  queue().submit([&](sycl::handler &handler) {
    sycl::local_accessor<int> local(4, handler);
    handler.parallel_for<Name>(sycl::nd_range<1>(4, 4), [=](sycl::nd_item<1> item) {
      ballast<Name>(cell);
      int result = body(item, local);
      if (item.get_local_id(0) == 0) *cell = result;
    });
  }).wait();
  return *cell;
}

template <class Name> int fill_tile(int factor) {
  return in_group<Name>([=](sycl::nd_item<1> item, auto) {
    tile[item.get_local_id(0)] = factor * (item.get_local_id(0) + 1);
    sycl::group_barrier(item.get_group());
    return sum_tile();
  });
}

template <class Name> int fill_accessor(int factor) {
  return in_group<Name>([=](sycl::nd_item<1> item, auto local) {
    local[item.get_local_id(0)] = factor * (item.get_local_id(0) + 1);
    sycl::group_barrier(item.get_group());
    return sum_four(&local[0]);
  });
}

template <class Name> int fill_group_local(int factor) {
  return in_group<Name>([=](sycl::nd_item<1> item, auto) {
    return sum_in_group(item, factor * (item.get_local_id(0) + 1));
  });
}
