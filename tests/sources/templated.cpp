// Every build of this instantiates the same kernel.
#include "launch.hpp"

template <int N> class Add;
template <int N> int add(int input) {
  return on_device<Add<N>>(input, [](int x) { return x + N; });
}

extern "C" int ENTRY() { return add<5>(INPUT); }
