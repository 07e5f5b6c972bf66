// Gives a source so many kernels of its own that its host pass is run in halves.
#include "checks.hpp"

constexpr unsigned hash_of(const char *text) { return *text ? *text + 31 * hash_of(text + 1) : 0; }
template <unsigned Source, int Number> class Padding;
template <unsigned Source, int Number> void pad(int *cell) {
  queue().single_task<Padding<Source, Number>>([=] { *cell = Number; });
  if constexpr (Number > 1) pad<Source, Number - 1>(cell);
}
template void pad<hash_of(__BASE_FILE__), 8>(int *);
