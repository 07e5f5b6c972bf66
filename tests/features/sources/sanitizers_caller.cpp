#include "sanitizers.hpp"

CHECK(FEATURE ": caller", sanitizers_caller) { return look_up<class CallLookUp>(0); }

// The sanitizer must catch the fault in the library's function.
#if defined(address_sanitizer)
FATAL_CHECK(FEATURE ": past the end", past_the_end) { return look_up<class PastTheEnd>(4); }
#elif defined(memory_sanitizer)
FATAL_CHECK(FEATURE ": uninitialized", uninitialized) { return look_up<class Uninitialized>(3); }
#endif
