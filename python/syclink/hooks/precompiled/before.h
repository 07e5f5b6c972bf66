// Read before a header that is precompiled for a device pass. The compiler crashes when it reads
// these builtins back, so the header gets templates instead, which after.h defines.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Weverything"
template <class T> struct __syclink_counts;
template <class T, unsigned N> struct __syclink_field;
template <class T, unsigned N> struct __syclink_base;
#define __builtin_num_fields(T) __syclink_counts<T>::fields
#define __builtin_num_bases(T) __syclink_counts<T>::bases
#define __builtin_field_type(T, N) __syclink_field<T, N>::value
#define __builtin_base_type(T, N) __syclink_base<T, N>::value
#pragma clang diagnostic pop
