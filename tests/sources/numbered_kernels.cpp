// Launches the kernels K0 to K3 as a program ordinarily does, and says which launches throw.
// Its own device code is removed after the compile, so other sources define the kernels.
#include <cstdio>
#include <cstdlib>
#include <sycl/detail/core.hpp>
#include <sycl/properties/queue_properties.hpp>
#include <sycl/usm.hpp>

class K0;
class K1;
class K2;
class K3;

template <class Name> void launch(sycl::queue &queue, int *cell, const char *name) {
  try {
    *cell = 3;
    queue.single_task<Name>([=] { ++*cell; }).wait();
    std::printf("%s launched: %d\n", name, *cell);
  } catch (const sycl::exception &error) {
    std::printf("%s threw: %s\n", name, error.what());
  }
}

// The argument says how many kernels there are.
int main(int count, char **arguments) {
  const int kernels = count > 1 ? std::atoi(arguments[1]) : 1;
  sycl::queue queue{sycl::property::queue::in_order()};
  int *cell = sycl::malloc_shared<int>(1, queue);
  launch<K0>(queue, cell, "K0");
  if (kernels > 1) launch<K1>(queue, cell, "K1");
  if (kernels > 2) launch<K2>(queue, cell, "K2");
  if (kernels > 3) launch<K3>(queue, cell, "K3");
}
