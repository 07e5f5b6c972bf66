// Reductions, whose kernels the headers name and launch.
#include "checks.hpp"

#include <sycl/reduction.hpp>

EXTERNAL int term_in_library(int index);

// Returns 3 plus the library's first eight terms, each times the factor.
template <class Name> int reduce(int factor) {
  int *cell = fresh_cell();
  auto add = [=](sycl::nd_item<1> item, auto &sum) {
    ballast<Name>(cell);
    sum += factor * term_in_library(item.get_global_id(0));
  };
  auto sum = sycl::reduction(cell, std::plus<int>());
  queue().parallel_for<Name>(sycl::nd_range<1>(8, 4), sum, add).wait();
  return *cell;
}
