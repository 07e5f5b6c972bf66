// A vote. With GROUPS, a ballot group too, which needs the bit count.
#include <sycl/sycl.hpp>

extern "C" int first() {
  sycl::queue queue;
  int *votes = sycl::malloc_shared<int>(64, queue);
  queue.parallel_for<class Poll>(sycl::nd_range<1>(64, 64), [=](sycl::nd_item<1> item) {
    int &vote = votes[item.get_global_id(0)];
    const bool yes = vote > 0;
    vote = sycl::ext::oneapi::group_ballot(item.get_sub_group(), yes).count();
#ifdef GROUPS
    vote += sycl::ext::oneapi::experimental::get_ballot_group(item.get_sub_group(), yes)
                .get_local_linear_id();
#endif
  });
  return 0;
}
