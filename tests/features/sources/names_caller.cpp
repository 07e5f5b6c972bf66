#define VALUE 2
#include "names.hpp"

CHECK("file-local kernel: caller", names_caller) { return from_file_local_kernels(); }

CHECK("inline kernel: caller", inline_in_caller) {
  return 100 * from_inline_kernel() + on_device<class Again>([](int x) { return thrice(x); });
}
