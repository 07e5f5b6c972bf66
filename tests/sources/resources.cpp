// Kernels that differ in what they take of a GPU. Compiled and never run.
#include "launch.hpp"

#ifdef __SYCL_DEVICE_ONLY__
using LocalInt = __attribute__((opencl_local)) int;
extern "C" SYCL_EXTERNAL __attribute__((opencl_local)) unsigned char *
__sycl_allocateLocalMemory(unsigned long size, unsigned long alignment);

#ifdef __SPIR__
extern "C" const __attribute__((opencl_global)) unsigned long __spirv_BuiltInGlobalLinearId;
#define WORK_ITEM __spirv_BuiltInGlobalLinearId
#define FEW_REGISTERS [[intel::reqd_sub_group_size(32)]]
#elif defined(__NVPTX__)
#define WORK_ITEM __nvvm_read_ptx_sreg_tid_x()
#define FEW_REGISTERS [[intel::max_work_group_size(1, 1, 1024)]]
#else
#define WORK_ITEM __builtin_amdgcn_workitem_id_x()
#define FEW_REGISTERS
#endif

template <class T, int count> [[gnu::always_inline]] void hold(volatile T *own) {
  T values[count];
#pragma unroll
  for (T &value : values) value = *own;
#pragma unroll
  for (T value : values) *own = value;
}

[[gnu::noinline]] void callee(volatile int *own) { hold<int, 80>(own); }

void kernels(volatile int *cells, volatile long *wide) {
  define_kernel<class Lean>([=] { *cells = 1; });

  define_kernel<class Spills>([=] FEW_REGISTERS() { hold<int, 160>(cells + WORK_ITEM); });
  define_kernel<class Wide>([=] FEW_REGISTERS() { hold<long, 70>(wide + WORK_ITEM); });
  define_kernel<class Callee>([=] FEW_REGISTERS() { callee(cells + WORK_ITEM); });

  define_kernel<class Tile>([=] {
    volatile LocalInt *tile = reinterpret_cast<LocalInt *>(__sycl_allocateLocalMemory(2048, 4));
    tile[WORK_ITEM] = cells[0];
    cells[WORK_ITEM] = tile[cells[1]];
  });

  // An array on the stack, which is not a spill.
  define_kernel<class Stack>([=] {
    volatile int values[300];
    values[cells[WORK_ITEM]] = 1;
    cells[WORK_ITEM] = values[cells[1]];
  });
}
#endif
