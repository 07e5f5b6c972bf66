// The arithmetic of __spirv_GroupNonUniformBallotBitCount, free of any one GPU's intrinsics.
#pragma once

namespace syclink {

// SPIR-V's numbering.
enum GroupOperation { Reduce = 0, InclusiveScan = 1, ExclusiveScan = 2 };

// Counts the votes of a whole sub-group of up to 64 lanes, or of those up to or below `lane`.
inline __attribute__((always_inline)) unsigned count_ballot_bits(
    int operation, unsigned low, unsigned high, unsigned lane, unsigned lanes) {
  const unsigned counted = operation == Reduce ? lanes : lane + (operation == InclusiveScan);
  const unsigned long long mask = counted >= 64 ? ~0ull : (1ull << counted) - 1;
  return __builtin_popcountll((static_cast<unsigned long long>(high) << 32 | low) & mask);
}

}  // namespace syclink
