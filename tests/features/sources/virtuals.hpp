// Virtual functions, called on an object that another kernel has constructed.
#include "checks.hpp"

#include <new>

#define INDIRECT SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(oneapi::indirectly_callable)

struct Shape {
  INDIRECT virtual int corners() { return ON_DEVICE(4); }
};

EXTERNAL void construct_shape(void *memory);
Shape *shape_from_library_kernel();

template <int source> struct AskCorners {
  Shape *shape;
  int *cell;
  void operator()() const {
    ballast<AskCorners>(cell);
    *cell = shape->corners();
  }
  auto get(oneapi::properties_tag) const {
    return oneapi::properties{oneapi::assume_indirect_calls};
  }
};

// `source` gives each source a kernel of its own.
template <int source> int corners_of(Shape *shape) {
  int *cell = fresh_cell();
  queue().single_task(AskCorners<source>{shape, cell}).wait();
  return *cell;
}
