#define VALUE 1
#include "names.hpp"

CHECK("file-local kernel: library", names_library) { return from_file_local_kernels(); }
CHECK("inline kernel: library", inline_in_library) { return from_inline_kernel(); }
