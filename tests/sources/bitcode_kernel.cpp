// A kernel that needs two aspects, in the form that the runtime's own compiler takes.
#include <sycl/sycl.hpp>

namespace intel = sycl::ext::oneapi::experimental;
intel::device_global<int> bias;

extern "C" SYCL_EXTERNAL SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((intel::nd_range_kernel<1>))
void wave(double *wide, sycl::half *narrow) {
  auto item = sycl::ext::oneapi::this_work_item::get_nd_item<1>();
  const size_t i = item.get_global_id(0);
  wide[i] = sycl::reduce_over_group(item.get_group(), sycl::sin(wide[i]), sycl::plus<>());
  narrow[i] *= narrow[bias.get()];
}
