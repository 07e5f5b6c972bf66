// Runs the checks of the program and of its libraries, in the order of their labels.
#include <cstdio>
#include <map>
#include <string>
#include <sycl/properties/queue_properties.hpp>

#include "checks.hpp"

static auto &checks() {
  static std::map<std::pair<bool, std::string>, int (*)()> all;
  return all;
}

bool register_check(bool is_last, const char *label, int (*check)()) {
  return checks().insert({{is_last, label}, check}).second;
}

sycl::queue &queue() {
  // On a busy machine, the CPU runtime sometimes crashes in an out-of-order queue.
  static sycl::queue *only = new sycl::queue(sycl::property::queue::in_order());
  return *only;
}

int *fresh_cell() {
  static int *cell = sycl::malloc_shared<int>(2, queue());
  *cell = 3;
  return cell;
}

int main() {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  for (const auto &[key, check] : checks()) {
    const char *label = key.second.c_str();
    try {
      std::printf("%s = %d\n", label, check());
    } catch (const sycl::exception &error) {
      std::printf("%s = exception\n", label);
      std::fprintf(stderr, "%s\n", error.what());
    }
  }
}
