#include <sycl/ext/intel/esimd.hpp>
#include <sycl/sycl.hpp>

extern "C" int second() {
  sycl::queue queue;
  int *cells = sycl::malloc_shared<int>(16, queue);
  queue.single_task<class Explicit>([=]() SYCL_ESIMD_KERNEL {
    sycl::ext::intel::esimd::simd<int, 16>(0, 1).copy_to(cells);
  });
  return 0;
}
