// ENTRY() returns VALUE from a kernel named KERNEL.
#include "launch.hpp"

class KERNEL;
extern "C" int ENTRY() {
  return on_device<KERNEL>(0, [](int) { return VALUE; });
}

#ifdef HOST_EDIT
extern "C" int added_on_the_host() { return HOST_EDIT; }
#endif
