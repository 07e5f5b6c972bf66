#include "image_scope.hpp"

ImageScoped scoped;
ImageScoped scoped_with_value{60};

EXTERNAL int read_scoped() { return ON_DEVICE(scoped.get()); }

void write_scoped(int value) {
  on_device<class WriteScoped>([=](int) { return scoped.get() = value; });
}

CHECK("image-scope global: library", image_scope_library) {
  write_scoped(41);
  return on_device<class ReadScoped>(
      [](int) { return 100 * scoped_with_value.get() + read_scoped(); });
}
