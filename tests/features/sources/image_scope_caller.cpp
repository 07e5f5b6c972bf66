#include "image_scope.hpp"

CHECK("image-scope global: caller", image_scope_caller) {
  write_scoped(42);
  return on_device<class CallScoped>([](int) { return read_scoped(); });
}
