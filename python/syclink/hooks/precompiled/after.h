// Read after a header that is precompiled for a device pass. It completes before.h.
#pragma clang system_header
#undef __builtin_num_fields
#undef __builtin_num_bases
#undef __builtin_field_type
#undef __builtin_base_type
template <class T> struct __syclink_counts {
  static constexpr auto fields = __builtin_num_fields(T), bases = __builtin_num_bases(T);
};
template <class T, unsigned N> struct __syclink_field {
  static decltype(__builtin_field_type(T, N)) value;
};
template <class T, unsigned N> struct __syclink_base {
  static decltype(__builtin_base_type(T, N)) value;
};
