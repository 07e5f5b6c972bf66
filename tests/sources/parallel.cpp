// A parallel_for that calls scale(), which is defined elsewhere. first() returns scale(14).
#include <sycl/sycl.hpp>

SYCL_EXTERNAL int scale(int);

class Each;
extern "C" int first() {
  sycl::queue queue;
  int *cells = sycl::malloc_shared<int>(64, queue);
  queue.parallel_for<Each>(sycl::nd_range<1>(64, 16), [=](sycl::nd_item<1> item) {
    cells[item.get_global_id(0)] = scale(item.get_global_id(0));
  }).wait();
  return cells[14];
}
