#include "virtuals.hpp"

EXTERNAL void construct_shape(void *memory) { new (memory) Shape; }

Shape *shape_from_library_kernel() {
  Shape *shape = sycl::malloc_device<Shape>(1, queue());
  on_device<class OwnShape>([=](int) { return new (shape) Shape, 0; });
  return shape;
}

CHECK("virtual function: library", virtuals_library) {
  return corners_of<1>(shape_from_library_kernel());
}
