#include "constants.hpp"

static constexpr sycl::specialization_id<int> width{8};

CHECK("static constant: caller", constants_caller) {
  return specialized<class BothWidths>(
      [](sycl::handler &handler) {
        handler.set_specialization_constant<width>(20);
        set_library_width(handler, 30);
      },
      [](sycl::kernel_handler kernel) {
        return 100 * kernel.get_specialization_constant<width>() + read_library_width(kernel);
      });
}

CHECK("inline constant: caller", chosen_step) {
  return specialized<class ChosenStep>(
      [](sycl::handler &handler) { handler.set_specialization_constant<common_step>(9); },
      [](sycl::kernel_handler kernel) {
        return 100 * kernel.get_specialization_constant<common_step>() + read_common_step(kernel);
      });
}

CHECK("kernel bundle: caller", library_bundle) {
  auto ids = sycl::get_kernel_ids();
  return 100 * std::count(ids.begin(), ids.end(), library_kernel_id()) +
         run_from_bundle(library_kernel_id());
}
