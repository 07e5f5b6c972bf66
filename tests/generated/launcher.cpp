// Runs each kernel of the program and of its libraries, and prints its name and value.
// With an argument it runs nothing, which shows whether the program loads.
#include <cstdio>
#ifdef ORACLE
int main() {}  // the oracle's kernels print themselves as they are loaded
#else
#include <algorithm>
#include <cstring>
#include <sycl/sycl.hpp>

int main(int count, char **) {
  if (count > 1 || sycl::get_kernel_ids().empty()) return 0;
  sycl::queue queue;
  unsigned *cell = sycl::malloc_shared<unsigned>(1, queue);
  auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(queue.get_context());
  auto ids = bundle.get_kernel_ids();
  // The kernels that read variables come last.
  std::stable_partition(ids.begin(), ids.end(),
                        [](auto &id) { return !std::strstr(id.get_name(), "Reader"); });
  for (const auto &id : ids) {
    *cell = 3;
    queue.submit([&](sycl::handler &handler) {
      handler.set_arg(0, cell);
      handler.single_task(bundle.get_kernel(id));
    }).wait();
    std::printf("%s %u\n", id.get_name(), *cell);
  }
}
#endif
