// A device global whose value lives in the image, so that only one image may use it.
#include "checks.hpp"

#include <sycl/ext/oneapi/device_global/device_global.hpp>

using ImageScoped =
    oneapi::device_global<int, decltype(oneapi::properties(oneapi::device_image_scope))>;

EXTERNAL int read_scoped();
void write_scoped(int value);
