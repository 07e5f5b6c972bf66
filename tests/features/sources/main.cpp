// Runs the checks of the program and of its libraries, in the order of their labels.
#include <cstdio>
#include <map>
#include <string>

#include "checks.hpp"

static auto &checks() {
  static std::map<std::pair<bool, std::string>, int (*)()> all;
  return all;
}

bool register_check(bool is_last, const char *label, int (*check)()) {
  return checks().insert({{is_last, label}, check}).second;
}

sycl::queue &queue() {
  static sycl::queue *only = new sycl::queue;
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
