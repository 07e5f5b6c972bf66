// Starts the kernels that launch.hpp defines without sycl.hpp. It has no device code of its own.
#include <stdexcept>
#include <string>
#include <sycl/sycl.hpp>

// Returns what the program's kernel with this mangled name makes of `input`.
extern "C" int launch(const char *name, int input) {
  // On a busy machine, the CPU runtime sometimes crashes in an out-of-order queue.
  sycl::queue queue{sycl::property::queue::in_order()};
  for (const sycl::kernel_id &id : sycl::get_kernel_ids()) {
    if (std::string(name) != id.get_name()) continue;
    const auto bundle =
        sycl::get_kernel_bundle<sycl::bundle_state::executable>(queue.get_context(), {id});
    int *cell = sycl::malloc_shared<int>(1, queue);
    *cell = input;
    queue
        .submit([&](sycl::handler &handler) {
          handler.set_arg(0, cell);
          handler.single_task(bundle.get_kernel(id));
        })
        .wait();
    const int result = *cell;
    sycl::free(cell, queue);
    return result;
  }
  throw std::runtime_error(std::string("no kernel named ") + name);
}

using Global = sycl::ext::oneapi::experimental::device_global<int>;

// These take one of device_global.hpp's variables.
extern "C" void write_global(void *global, int value) {
  sycl::queue().copy(&value, *static_cast<Global *>(global)).wait();
}

extern "C" int read_global(void *global) {
  int value = -1;
  sycl::queue().copy(*static_cast<Global *>(global), &value).wait();
  return value;
}
