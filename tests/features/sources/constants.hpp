// Specialization constants and kernel bundles.
#include "checks.hpp"

#include <sycl/kernel_bundle.hpp>
#include <sycl/specialization_id.hpp>

inline constexpr sycl::specialization_id<int> common_step{4};

EXTERNAL int read_common_step(sycl::kernel_handler handler);
EXTERNAL int read_library_width(sycl::kernel_handler handler);
void set_library_width(sycl::handler &handler, int value);
class BundledInLibrary;
sycl::kernel_id library_kernel_id();

// Returns body(kernel_handler), from a kernel whose constants `set` has set.
template <class Name, class Set, class Body> int specialized(Set set, Body body) {
  int *cell = fresh_cell();
  queue().submit([&](sycl::handler &handler) {
    set(handler);
    handler.single_task<Name>([=](sycl::kernel_handler kernel) {
      ballast<Name>(cell);
      *cell = body(kernel);
    });
  }).wait();
  return *cell;
}

// Runs a kernel whose only argument is the cell, from a bundle that is found by its ID.
inline int run_from_bundle(sycl::kernel_id id) {
  auto context = queue().get_context();
  auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(context, {id});
  int *cell = fresh_cell();
  queue().submit([&](sycl::handler &handler) {
    handler.set_arg(0, cell);
    handler.single_task(bundle.get_kernel(id));
  }).wait();
  return *cell;
}
