// One object's kernel builds an object; another's calls its virtual functions.
#undef NDEBUG
#include <cassert>
#include <cstdlib>
#include <new>
#include <sycl/sycl.hpp>

namespace intel = sycl::ext::oneapi::experimental;

#ifdef __SYCL_DEVICE_ONLY__
#define ON_DEVICE(value) value
#else
#define ON_DEVICE(value) -1
#endif
#define INDIRECT SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(intel::indirectly_callable)

struct Shape {
  INDIRECT virtual int corners() { return ON_DEVICE(3); }
  INDIRECT SYCL_EXTERNAL virtual int holes();
};
Shape *make_shape(sycl::queue &queue);
SYCL_EXTERNAL void construct(Shape *shape);

#ifdef COMMON // both parts have this kernel
extern "C" SYCL_EXTERNAL int rand();
inline void common(sycl::queue &queue, int *cell) { queue.single_task([=] { *cell = rand(); }); }
__attribute__((used)) static auto *keep = common;
#endif

#if PART == 1
#ifdef POINTER // this needs -Xclang -fsycl-allow-func-ptr
[[intel::device_indirectly_callable]] int one() { return ON_DEVICE(1); }

INDIRECT int Shape::holes() {
  int (*volatile pointer)() = one;
  return pointer();
}
#else
INDIRECT int Shape::holes() { return ON_DEVICE(1); }
#endif

SYCL_EXTERNAL void construct(Shape *shape) { new (shape) Shape; }

Shape *make_shape(sycl::queue &queue) {
  Shape *shape = sycl::malloc_device<Shape>(1, queue);
  bool fails = std::getenv("FAIL_TO_MAKE");
  queue.single_task<class Make>([=] { assert(!fails), new (shape) Shape; }).wait();
  return shape;
}
#else
struct Ask {
  Shape *shape;
  int *cell;
  bool fails = std::getenv("FAIL_TO_ASK");
  void operator()() const {
    assert(!fails);
    *cell = shape->corners() + shape->holes();
  }
  auto get(intel::properties_tag) const { return intel::properties{intel::assume_indirect_calls}; }
};

extern "C" int first() {
  sycl::queue queue;
  int *cell = sycl::malloc_shared<int>(1, queue);
  queue.single_task(Ask{make_shape(queue), cell}).wait();
  return *cell;
}

extern "C" int second() {
  sycl::queue queue;
  int *cell = sycl::malloc_shared<int>(1, queue);
  Shape *shape = sycl::malloc_device<Shape>(1, queue);
  queue.single_task<class Construct>([=] { construct(shape); }).wait();
  queue.single_task(Ask{shape, cell}).wait();
  return *cell;
}
#endif
