#include "reductions.hpp"

EXTERNAL int term_in_library(int index) { return ON_DEVICE(index * index); }

CHECK("reduction: library", reductions_library) { return reduce<class OwnSum>(1); }
