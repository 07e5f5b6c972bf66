#include "sanitizers.hpp"

EXTERNAL int look_up_in_library(const int *values, int index) {
  return ON_DEVICE(values[values[index] % 4u]);
}

CHECK(FEATURE ": library", sanitizers_library) { return look_up<class OwnLookUp>(0); }
CHECK(FEATURE ": second kernel", second_look_up) { return look_up<class OtherLookUp>(1); }
