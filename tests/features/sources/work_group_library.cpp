#include "work_group.hpp"

EXTERNAL int sum_tile() { return ON_DEVICE(tile[0] + tile[1] + tile[2] + tile[3]); }

EXTERNAL int sum_four(const int *values) {
  return ON_DEVICE(values[0] + values[1] + values[2] + values[3]);
}

EXTERNAL int sum_in_group(sycl::nd_item<1> item, int value) {
  auto &values = *sycl::ext::oneapi::group_local_memory_for_overwrite<int[4]>(item.get_group());
  values[item.get_local_id(0)] = value;
  sycl::group_barrier(item.get_group());
  return sum_four(values);
}

CHECK("work_group_static: library", work_group_library) { return fill_tile<class OwnTile>(1); }
CHECK("local accessor: library", own_accessor) { return fill_accessor<class OwnAccessor>(2); }
CHECK("group_local_memory: library", own_local) { return fill_group_local<class OwnLocal>(3); }
