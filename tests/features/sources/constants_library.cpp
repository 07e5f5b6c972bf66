#include "constants.hpp"

// constants_caller.cpp has another constant of this name.
static constexpr sycl::specialization_id<int> width{7};

EXTERNAL int read_common_step(sycl::kernel_handler handler) {
  return ON_DEVICE(handler.get_specialization_constant<common_step>());
}

EXTERNAL int read_library_width(sycl::kernel_handler handler) {
  return ON_DEVICE(handler.get_specialization_constant<width>());
}

void set_library_width(sycl::handler &handler, int value) {
  handler.set_specialization_constant<width>(value);
}

sycl::kernel_id library_kernel_id() { return sycl::get_kernel_id<BundledInLibrary>(); }

void submit_bundled(int *cell) {
  queue().single_task<BundledInLibrary>([=] {
    ballast<BundledInLibrary>(cell);
    *cell *= 11;
  });
}

CHECK("static constant: library", constants_library) {
  return specialized<class OwnWidth>(
      [](sycl::handler &handler) { set_library_width(handler, 100); },
      [](sycl::kernel_handler kernel) { return read_library_width(kernel); });
}

CHECK("inline constant: library", default_step) {
  return specialized<class DefaultStep>(
      [](sycl::handler &) {}, [](sycl::kernel_handler kernel) { return read_common_step(kernel); });
}

CHECK("kernel bundle: library", own_bundle) { return run_from_bundle(library_kernel_id()); }
