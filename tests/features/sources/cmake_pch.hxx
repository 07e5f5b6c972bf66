// Syclink precompiles a forced header of this name, since CMake gives it to no other.
#include <sycl/sycl.hpp>

#include "checks.hpp"
