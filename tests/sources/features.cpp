// Features that splitting could break, over two objects. Build with PART=1 and PART=2.
#include <cassert>
#include <cmath>
#include <cstdio>

#define SYCL_HEADERS
#include "launch.hpp"

namespace intel = sycl::ext::oneapi::experimental;
inline intel::device_global<int> total;
inline constexpr sycl::specialization_id<int> step{4};
void part_two(sycl::queue &queue, int *cell);

template <class Name> void add_step(sycl::queue &queue, int *cell, int value) {
  queue
      .submit([&](sycl::handler &handler) {
        if (value) handler.set_specialization_constant<step>(value);
        handler.single_task<Name>([=](sycl::kernel_handler kernel) {
          *cell = total.get() += kernel.get_specialization_constant<step>();
        });
      })
      .wait();
  std::printf("total %d\n", *cell);
}

#if PART == 1
intel::device_global<int> untouched;

int main() {
  sycl::queue queue;
  int *cell = sycl::malloc_shared<int>(1, queue);
  add_step<class Default>(queue, cell, 0);
  part_two(queue, cell);
  queue.copy(total, cell).wait();
  std::printf("copied %d\n", *cell);
  int value = 7;
  queue.copy(&value, untouched).wait();
  queue.copy(untouched, cell).wait();
  std::printf("untouched %d\nkernels %zu\n", *cell, sycl::get_kernel_ids().size());
}
#else
class Bundled;

void part_two(sycl::queue &queue, int *cell) {
  add_step<class Chosen>(queue, cell, 9);
  auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(
      queue.get_context(), {sycl::get_kernel_id<Bundled>()});
  queue
      .submit([&](sycl::handler &handler) {
        handler.use_kernel_bundle(bundle);
        handler.single_task<Bundled>([=] {
          assert(*cell > 0);
          *cell = 100 * std::sin(*cell) + std::lgamma(static_cast<float>(*cell));
        });
      })
      .wait();
  std::printf("maths %d\nbundled %zu\n", *cell, bundle.get_kernel_ids().size());
}
#endif
