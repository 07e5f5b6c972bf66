#include "virtuals.hpp"

CHECK("virtual function: caller", virtuals_caller) {
  return corners_of<2>(shape_from_library_kernel());
}

CHECK("virtual function: caller, constructed by its own kernel", own_construction) {
  Shape *shape = sycl::malloc_device<Shape>(1, queue());
  on_device<class CallConstruct>([=](int) { return construct_shape(shape), 0; });
  return corners_of<2>(shape);
}
