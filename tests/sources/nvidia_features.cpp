// An ordinary kernel that uses one more of its arguments from sm_90 on.
#include <sycl/sycl.hpp>

inline constexpr sycl::specialization_id<float> gain(2);

void blur(sycl::queue &queue, sycl::buffer<float> &data, float bias) {
  queue.submit([&](sycl::handler &group) {
    sycl::accessor cells(data, group);
    sycl::local_accessor<float> tile(64, group);
    const auto kernel = [bias, cells, tile](sycl::nd_item<1> item, sycl::kernel_handler handler) {
      const auto own = item.get_local_id(0);
      tile[own] = sycl::sin(cells[item.get_global_id()]);
      sycl::group_barrier(item.get_group());
      cells[item.get_global_id()] = tile[own ^ 1] * handler.get_specialization_constant<gain>();
#if __SYCL_CUDA_ARCH__ >= 900
      cells[item.get_global_id()] += bias;
#endif
    };
    group.parallel_for<class Blur>(sycl::nd_range<1>(data.get_range(), 64), kernel);
  });
}
