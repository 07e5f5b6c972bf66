// Returns how many results of the fallback's arithmetic agree with the device's own builtin, or -1.
#include <sycl/sycl.hpp>

#include "ballot_bits.hpp"

extern "C" int first() {
  constexpr int kGroups = 50;
  sycl::queue queue;
  int *agreed = sycl::malloc_shared<int>(kGroups * LANES, queue);
  const sycl::nd_range<1> range(kGroups * LANES, LANES);
  queue.parallel_for<class Compare>(range, [=](sycl::nd_item<1> item) [[sycl::reqd_sub_group_size(LANES)]] {
#ifdef __SYCL_DEVICE_ONLY__
    const unsigned id = item.get_global_id(0), lane = item.get_sub_group().get_local_linear_id();
    const bool vote = id < LANES || (id * 2654435761u >> 13) % 3 == 0;
    const auto votes = __spirv_GroupNonUniformBallot(__spv::Scope::Subgroup, vote);
    auto agrees = [&](int operation, unsigned expected) {
      return syclink::count_ballot_bits(operation, votes[0], votes[1], lane, LANES) == expected;
    };
    agreed[id] = agrees(0, __spirv_GroupNonUniformBallotBitCount(__spv::Scope::Subgroup, 0, votes)) +
                 agrees(1, __spirv_GroupNonUniformBallotBitCount(__spv::Scope::Subgroup, 1, votes)) +
                 agrees(2, __spirv_GroupNonUniformBallotBitCount(__spv::Scope::Subgroup, 2, votes));
#else
    agreed[0] = -1;
#endif
  }).wait();
  int sum = 0;
  for (int i = 0; i < kGroups * LANES; ++i) sum += agreed[i];
  return sum;
}
