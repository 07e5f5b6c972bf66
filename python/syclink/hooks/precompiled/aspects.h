// A device pass notes the enum of aspects only as it parses that. Without this second copy, its
// bitcode would not say which aspects a kernel needs.
#define __SYCL_ASPECT(name, number) name = number,
#define __SYCL_ASPECT_DEPRECATED(name, number, message) name = number,
#define __SYCL_ASPECT_DEPRECATED_ALIAS(name, number, message) name = number,
enum class [[__sycl_detail__::sycl_type(aspect)]] __syclink_aspect {
#include <sycl/info/aspects.def>
#include <sycl/info/aspects_deprecated.def>
};
#undef __SYCL_ASPECT
#undef __SYCL_ASPECT_DEPRECATED
#undef __SYCL_ASPECT_DEPRECATED_ALIAS
