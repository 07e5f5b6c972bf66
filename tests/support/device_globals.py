"""Compiles small sources with device globals, which need no sycl.hpp."""

import re

from support import objects as o

_PRELUDE = """#include "device_global.hpp"
#include <dlfcn.h>
#include <stdlib.h>
template <class Function> Function *from_launcher(const char *name) {
  return (Function *)dlsym(dlopen(getenv("TEST_KERNEL_LAUNCHER"), RTLD_NOW), name);
}
#define WRITE(global, value) from_launcher<void(void *, int)>("write_global")(&global, value)
#define READ(global) from_launcher<int(void *)>("read_global")(&global)
#define RUN(Name, value) on_device<class Name>(14, [](int x) -> int { return SIDE((value), -1); })
#define FUNCTION(name, value) SYCL_EXTERNAL int name(int x) { return SIDE((value), -1); }
#define DECLARE(name) SYCL_EXTERNAL int name(int);
#define C extern "C" int
"""


def source(name, text, targets=o.JIT, *flags):
    """An object of `text`, which may use the macros above. RUN's `x` is 14."""
    kernels = "".join(f"class {each};" for each in re.findall(r"RUN\((\w+)", text))
    return o.from_text(name, f"{_PRELUDE}{kernels}\n{text}", targets, *flags)
