// Ballot builtins for AMD GPUs, wave32 and wave64. Their mangled names differ between compiler
// releases, so each is given as a macro. Like AMD's library, they support only sub-group scope.
#ifdef __SYCL_DEVICE_ONLY__
#include "ballot_bits.hpp"

typedef unsigned Ballot __attribute__((ext_vector_type(4)));

#ifdef SYCLINK_BALLOT
__attribute__((sycl_device, convergent)) Ballot ballot(int, bool) __asm__(SYCLINK_BALLOT);
Ballot ballot(int, bool vote) {
  const unsigned long long votes = __builtin_amdgcn_ballot_w64(vote);  // wave32 fills one half
  return Ballot{static_cast<unsigned>(votes), static_cast<unsigned>(votes >> 32), 0, 0};
}
#endif

#ifdef SYCLINK_BALLOT_BIT_COUNT
__attribute__((sycl_device)) unsigned bit_count(int, int, Ballot) __asm__(SYCLINK_BALLOT_BIT_COUNT);
unsigned bit_count(int, int operation, Ballot votes) {
  const unsigned lane = __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0));
  return syclink::count_ballot_bits(operation, votes.x, votes.y, lane,
                                    __builtin_amdgcn_wavefrontsize());
}
#endif
#endif
