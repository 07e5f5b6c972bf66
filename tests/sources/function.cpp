// NAME(x) is BODY on the device, where BODY may call CALLEE. It is HOST, or nothing, on the host:
// the CPU device calls the host's function when device code is missing, so the two must differ.
#define EXTERNAL __attribute__((sycl_device))
#ifndef HOST
#define HOST -1
#endif
#ifndef LINKAGE
#define LINKAGE
#endif

#ifdef CALLEE
EXTERNAL int CALLEE(int);
#endif

#ifdef __SYCL_DEVICE_ONLY__
LINKAGE EXTERNAL int NAME(int x) { return BODY; }
#elif !defined(DEVICE_ONLY)
LINKAGE int NAME(int) { return HOST; }
#endif

#ifdef BYSTANDER
EXTERNAL int bystander(int x) { return x + BYSTANDER; }
#endif
