// Kernels that lean on the toolchain's builtins: all that their images leave undefined is supplied.
#include <cassert>
#include <cmath>
#include <complex>
#include <cstring>
#include <sycl/sycl.hpp>
#ifdef __SPIR__
#include <sycl/ext/intel/math.hpp>
#endif

namespace experimental = sycl::ext::oneapi::experimental;
experimental::device_global<int> total;
constexpr sycl::specialization_id<int> step{4};
#ifdef __SYCL_DEVICE_ONLY__
#define CONSTANT __attribute__((opencl_constant))
#else
#define CONSTANT
#endif
static const CONSTANT char format[] = "%d\n";

int main() {
  sycl::queue queue;
  float *f = sycl::malloc_shared<float>(64, queue);
  double *d = sycl::malloc_shared<double>(64, queue);
  int *n = sycl::malloc_shared<int>(64, queue);
  for (int i = 0; i < 64; ++i) d[i] = f[i] = n[i] = 1 + i % 3;
  queue.submit([&](sycl::handler &handler) {
    sycl::local_accessor<int> local(32, handler);
    handler.parallel_for<class Everything>(
        sycl::nd_range<1>(32, 32), [=](sycl::nd_item<1> item, sycl::kernel_handler kernel) {
          const size_t i = item.get_global_id(0);
          assert(n[i] > 0);
          f[i] = sycl::sin(f[i]) + std::erf(f[i]) + std::lgamma(f[i]) + sycl::pow(f[i], f[i + 32]);
          d[i] = std::exp(d[i]) + sycl::cbrt(d[i]) + std::fmod(d[i], d[i + 32]);
          const std::complex<float> z(f[i], f[i + 32]);
          f[i] = (z * z / (z + 1.0f)).real();
          f[i] += sycl::ext::oneapi::bfloat16(f[i]) * sycl::ext::oneapi::bfloat16(f[i + 32]);
          f[i] += sycl::half(f[i]) * sycl::half(f[i + 32]);
#ifdef __SPIR__
          f[i] += std::exp(z).real() + sycl::ext::intel::math::erfinv(f[i + 32]);
#endif
          local[i] = sycl::reduce_over_group(item.get_sub_group(), n[i], sycl::plus<>());
          sycl::group_barrier(item.get_group());
          n[i] = sycl::select_from_group(item.get_sub_group(), local[31 - i], 1);
          n[i] += sycl::inclusive_scan_over_group(item.get_group(), n[i], sycl::plus<>());
          sycl::atomic_ref<float, sycl::memory_order::relaxed, sycl::memory_scope::device>(f[63]) += 1;
          total.get() = kernel.get_specialization_constant<step>();
          if (i == 0) std::memcpy(n + 40, n + 50, n[33]);
#if defined(__SPIR__) || (defined(__NVPTX__) && __INTEL_LLVM_COMPILER >= 20250000)
          if (i == 0) experimental::printf(format, total.get());
#endif
        });
  });
  queue.wait();
}
