// Gives a source so many kernels that its host pass is run in halves.
#include "checks.hpp"

template <int Number> class Padding;
template <int Number> void pad(int *cell) {
  queue().single_task<Padding<Number>>([=] { *cell = Number; });
  if constexpr (Number > 1) pad<Number - 1>(cell);
}
template void pad<8>(int *);
