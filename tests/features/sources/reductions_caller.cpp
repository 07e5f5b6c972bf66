#include "reductions.hpp"

CHECK("reduction: caller", reductions_caller) { return reduce<class CallSum>(2); }
