// Plain C++. Prints what first() returns, and second() where that is linked.
#include <cstdio>

extern "C" int first();
extern "C" __attribute__((weak)) int second();

int main() {
  if (second) {
    const int a = first();
    std::printf("%d %d\n", a, second());
  } else {
    std::printf("%d\n", first());
  }
}
