#include "random.hpp"

EXTERNAL int draw_in_library() { return ON_DEVICE(rand() % 1000); }

void seed_in_library(int seed) {
  on_device<class SeedInLibrary>([=](int) { return srand(seed), 0; });
}

CHECK("rand: library", random_library) {
  seed_in_library(42);
  int first = on_device<class DrawFirst>([](int) { return rand() % 1000; });
  return 1000 * first + on_device<class DrawSecond>([](int) { return draw_in_library(); });
}
