// Device globals without sycl.hpp, in the layout that the runtime expects.
#pragma once
#pragma clang system_header  // only a system header may use these attributes

#ifdef __SYCL_DEVICE_ONLY__
#define DEVICE_GLOBAL(...)                                                    \
  [[__sycl_detail__::global_variable_allowed, __sycl_detail__::device_global, \
    __sycl_detail__::add_ir_attributes_global_variable("sycl-device-global-size", __VA_ARGS__)]]
#define EXTERNAL_GLOBAL __attribute__((sycl_device))
#else
#define DEVICE_GLOBAL(...)
#define EXTERNAL_GLOBAL
#endif

template <class T> struct DEVICE_GLOBAL(sizeof(T)) Global {
  constexpr Global(T initial = {}) : initial(initial) {}
  T &get() { return *(T *)memory; }
  __attribute__((opencl_global)) T *memory = nullptr;
  T initial;
};

template <class T> struct DEVICE_GLOBAL("sycl-device-image-scope", sizeof(T), nullptr) ImageScope {
  T &get() { return value; }
  T value;
};
