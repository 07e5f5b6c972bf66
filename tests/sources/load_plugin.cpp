// Prints first() of the plugin that it is given, or why the plugin did not load.
#include <dlfcn.h>

#include <cstdio>

int main(int, char **arguments) {
  void *plugin = dlopen(arguments[1], RTLD_LAZY);
  if (!plugin) return std::fprintf(stderr, "%s\n", dlerror()), 1;
  std::printf("%d\n", reinterpret_cast<int (*)()>(dlsym(plugin, "first"))());
}
