// A kernel with one pointer argument, so that a test can launch it through the CUDA driver API.
#include <sycl/sycl.hpp>

SYCL_EXTERNAL int scale(int);

class Fill;
extern "C" int first() {
  sycl::queue queue;
  int *cells = sycl::malloc_shared<int>(256, queue);
  queue.parallel_for<Fill>(sycl::nd_range<1>(256, 64), [=](sycl::nd_item<1> item) {
    cells[item.get_global_id(0)] = scale(item.get_global_id(0)) + 1;
  }).wait();
  return cells[14];
}
