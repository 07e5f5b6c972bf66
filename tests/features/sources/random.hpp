// rand() keeps its state in the device library, so each image has its own. What a check prints
// depends on how the kernels are split into images, and only the oracle knows it.
#include "checks.hpp"

#include <cstdlib>

extern "C" __attribute__((sycl_device)) int rand();
extern "C" __attribute__((sycl_device)) void srand(unsigned);

EXTERNAL int draw_in_library();
void seed_in_library(int seed);
