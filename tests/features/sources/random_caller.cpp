#include "random.hpp"

static int draw_through_library() {
  return on_device<class DrawThroughLibrary>([](int) { return draw_in_library(); });
}

CHECK("rand: caller", random_caller) {
  on_device<class SeedInCaller>([](int) { return srand(7), 0; });
  return draw_through_library();
}

CHECK("rand: caller, seeded by the library", seeded_by_library) {
  seed_in_library(99);
  return draw_through_library();
}
