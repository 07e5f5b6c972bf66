// Plain C++. Takes the runtime's place, and prints each image's size as it is registered.
#include <cstdint>
#include <cstdio>

struct Record {  // version 2
  const char *before[6], *begin, *end, *after[4];
};
struct Descriptor {
  std::uint16_t version, count;
  const Record *records;
};

extern "C" void __sycl_register_lib(const Descriptor *descriptor) {
  for (int i = 0; i < descriptor->count; ++i)
    std::printf("%td\n", descriptor->records[i].end - descriptor->records[i].begin);
}
extern "C" void __sycl_unregister_lib(const Descriptor *) {}

int main() {}
