// Function pointers, which need -Xclang -fsycl-allow-func-ptr.
#include "checks.hpp"

using Operation = int (*)(int);

EXTERNAL Operation choose_in_library(int x);
EXTERNAL int apply_in_library(Operation operation, int x);
